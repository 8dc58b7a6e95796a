millrace_library(rpc millrace_store millrace_services PkgConfig::libcrypto)
