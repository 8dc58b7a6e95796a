millrace_library(records millrace_store millrace_text PkgConfig::liblz4
                 absl::flat_hash_map PkgConfig::libxxhash PkgConfig::icu-uc
                 PkgConfig::libisal PkgConfig::libzstd PkgConfig::liblzma
                 PkgConfig::zlib BZip2::BZip2)
