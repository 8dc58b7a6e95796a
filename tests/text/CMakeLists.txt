millrace_test(text millrace_text)
