millrace_test(apps)
add_dependencies(apps_test apps examples mrrun mrsequential mrpipe)
