millrace_room(records/codec millrace_base millrace_text millrace_proto PkgConfig::liblz4
  PkgConfig::icu-uc PkgConfig::libisal PkgConfig::libzstd PkgConfig::liblzma
  PkgConfig::zlib BZip2::BZip2)
millrace_room(records/format millrace_records_codec millrace_store)
millrace_room(records/listing millrace_records_format absl::flat_hash_map)
millrace_room(records/rows millrace_records_format PkgConfig::simdjson)
millrace_room(records/output millrace_records_rows)
