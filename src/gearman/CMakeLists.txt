millrace_library(gearman millrace_engine millrace_program millrace_records
                 millrace_cli millrace_base absl::flat_hash_map
                 absl::flat_hash_set PkgConfig::libxxhash)
millrace_program(mrgearman millrace_gearman)
