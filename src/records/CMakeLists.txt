millrace_library(records millrace_base millrace_proto millrace_text
                 absl::flat_hash_map PkgConfig::libxxhash PkgConfig::icu-uc
                 PkgConfig::libisal PkgConfig::libzstd PkgConfig::liblzma
                 BZip2::BZip2)
