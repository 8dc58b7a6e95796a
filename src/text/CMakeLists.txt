millrace_library(text millrace_sdk PkgConfig::libhwy PkgConfig::icu-uc)
