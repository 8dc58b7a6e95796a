millrace_add_plugin(moody moody.cc)
millrace_add_plugin(future_abi future_abi.cc)
