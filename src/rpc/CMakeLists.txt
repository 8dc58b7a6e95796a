millrace_library(rpc millrace_base millrace_services PkgConfig::libcrypto)
