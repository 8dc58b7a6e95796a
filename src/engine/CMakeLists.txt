millrace_library(engine millrace_program millrace_records PkgConfig::liblz4
                 PkgConfig::libhwy-contrib PkgConfig::libxxhash)
