millrace_room(rpc millrace_store millrace_services PkgConfig::libcrypto)
