# What earlier releases stored. record.sh makes an archive of it.
millrace_test(upgrade PkgConfig::libxxhash)
add_dependencies(upgrade_test mrrun mrcoordinator mrworker mrgearman apps)
