millrace_test(cli millrace_cli)
