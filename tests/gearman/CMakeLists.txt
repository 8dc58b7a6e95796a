millrace_test(gearman millrace_gearman)

millrace_add_plugin(gearman_sessions sessions_plugin.cc)
target_compile_options(gearman_sessions PRIVATE -O0)
add_dependencies(gearman_test mrgearman mrsequential app_wc app_grep app_indexer
                 held_wc gearman_sessions)
