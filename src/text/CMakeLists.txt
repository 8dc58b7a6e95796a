millrace_room(text millrace_sdk PkgConfig::libhwy PkgConfig::icu-uc)
