# The part of the coordinator that knows no gRPC, and so runs under sanitizers.
millrace_library(coordinator_core millrace_engine millrace_records
                 PkgConfig::libxxhash)
