// The C interface between Millrace and a plugin. Plugins in C++ use
// <millrace/millrace.h>, which is built on it. No exception may cross it.
//
// Functions that return int return 0 on success. When a host function fails,
// the plugin should return non-zero at once; the host knows the reason.

#ifndef MILLRACE_ABI_H_
#define MILLRACE_ABI_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The interface grows by appending, so a host loads plugins of its own version
// and of every earlier one.
#define MR_ABI_VERSION 4u
// This many bytes can be read past the end of a chunk, and must be readable
// past the end of each key and value given to `emit`.
#define MR_PADDING 64u
// The size of the largest key, and of the largest value.
#define MR_MAX_PAIR_PART 0x40000000u
// As MrPair.value_size: the value is `number`, and means its decimal text.
#define MR_NUMBER 0xFFFFFFFFu
// The size of the array that a scan function fills.
#define MR_SCAN_CAPACITY 2200u

typedef struct MrBytes {
  const char* data;
  size_t size;
} MrBytes;

typedef struct MrPair {
  const char* key;
  union {
    const char* value;
    int64_t number;
  };
  uint32_t key_size;
  uint32_t value_size;
} MrPair;

// A batch of pairs in which those of one group are neighbours. A group may go
// on in the next batch.
typedef struct MrGroups {
  const MrPair* pairs;
  const uint8_t* starts;  // Per pair: 1 if it is the first of its group.
  size_t count;           // 0 at the end.
} MrGroups;

// The low two bits of MrField.kind, and flags for reading it as a number.
enum MrFieldKind {
  MR_FIELD_NULL,  // JSON's null, or a key that the record lacks.
  MR_FIELD_JSON,  // Any other JSON value but a string, as it is written.
  MR_FIELD_TEXT,  // A cell or a string, unquoted and unescaped.
  MR_FIELD_TYPE = 3,
  MR_FIELD_DECIMAL_COMMA = 4,  // A comma may stand for the point.
  // In 1.200, or 1,200, the mark may be one between thousands.
  MR_FIELD_DOUBT_POINT = 8,
  MR_FIELD_DOUBT_COMMA = 16,
  MR_FIELD_THOUSANDS = 32  // The other mark is one.
};

// MR_PADDING bytes can be read past its end.
typedef struct MrField {
  const char* data;
  uint32_t size;
  uint32_t kind;
} MrField;

// How a job writes rows. The last is a flag.
enum MrRowFormat {
  MR_ROWS_CSV,
  MR_ROWS_TSV,
  MR_ROWS_JSONL,
  MR_ROWS_NO_HEADER = 4
};

// For `want_field`: whichever input a row is from.
#define MR_ALL_INPUTS 0xFFFFFFFFu

// A column for `want_cells`.
typedef struct MrColumn {
  size_t source;  // Its index in `input_columns`.
  MrBytes name;   // In the output.
} MrColumn;

// Whole records from one file. Lines end in a bare LF.
typedef struct MrChunk {
  MrBytes text;
  MrBytes file;    // As the user typed it.
  uint32_t input;  // Which INPUT argument the file came from, from 0.
  // A record is this many lines; or, if 0, `record_bytes` long; or, if that is
  // 0 too, all of `text`.
  uint32_t lines_per_record;
  uint32_t record_bytes;
  // Since version 2: 1 if its first record is the first of the file.
  uint32_t starts_file;
  // Since version 3. For a step that takes pairs, these are the records, and
  // `text` is only the memory that they lie in.
  const MrPair* pairs;
  size_t pair_count;

  // Since version 4. If not null, these are the records, without their endings.
  const MrBytes* record_views;
  size_t record_count;
  // For a step that takes rows: `field_count` fields for each of those.
  const MrField* fields;
  size_t field_count;
} MrChunk;

// The host's functions. The table lives as long as the process, and the host
// runs one task at a time. The scans may be called from any thread.
typedef struct MrHost {
  // Each scans the start of `text`, stores offsets into it in `offsets`,
  // returns how many, and sets `used` to the bytes that it is done with.
  // Words: where each starts and ends, in turn. A word is a run of Unicode
  // letters, with their marks and joiners.
  size_t (*scan_words)(MrBytes text, uint32_t* offsets, size_t* used);
  // Where each occurrence of `byte` is.
  size_t (*scan_byte)(MrBytes text, char byte, uint32_t* offsets, size_t* used);
  // The offset of the first `needle` in `text`, or text.size.
  size_t (*find)(MrBytes text, MrBytes needle);

  // From map, combine, and a reduce that emits. The host is done with the bytes
  // on return.
  int (*emit)(const MrPair* pairs, size_t count);
  // From reduce and combine. Invalidates the batch before it.
  int (*next_groups)(MrGroups* groups);
  // From reduce: appends to the task's output.
  int (*write)(MrBytes bytes);

  // Both give null data for an unknown name. Valid until the task ends.
  MrBytes (*setting)(MrBytes name);
  MrBytes (*side_file_path)(MrBytes name);
  void (*count)(MrBytes counter, int64_t amount);
  // Says that the task is alive. A status with null data keeps the last one.
  void (*progress)(MrBytes status);
  // Gives the reason for the non-zero return that follows.
  void (*fail)(MrBytes message);
  // Where the plugin keeps the key that it is working on, for a fault's report.
  MrBytes* current_key;

  // Since version 2. Any thread may call these too.
  // As `scan_words`, and sets `respell` to 0 if each word is its own
  // `usual_spelling`.
  size_t (*scan_spelled_words)(MrBytes text, uint32_t* offsets, size_t* used,
                               int* respell);
  // The word in NFC, without soft hyphens and other hints for layout. If that
  // is another text, it is the host's: valid until `map` returns for a word in
  // the chunk, and otherwise for ever.
  MrBytes (*usual_spelling)(MrBytes word);

  // Since version 3.

  // Which round of its loop the task is in, from 1.
  uint32_t (*round_number)(void);
  // What the last round added to a counter; or with `so_far`, what all the
  // plugin's earlier steps and rounds did.
  int (*counted)(MrBytes counter, int so_far, int64_t* value);

  // Since version 4.

  // In a reduce task: what the maps of its step and round added to a counter.
  int64_t (*counted_in_map)(MrBytes counter);
  // As `fail`, for a setting or an input that no retry can help.
  void (*refuse)(MrBytes message);
  // From 0. Map tasks are numbered in input order.
  uint32_t (*task_number)(void);
  // What follows a record, under the step's --records.
  MrBytes (*record_ending)(void);
  // Appends to a scratch file that lasts as long as the task, and reads back.
  int (*save)(MrBytes bytes, uint64_t* offset);
  int (*load)(uint64_t offset, char* buffer, size_t size);

  // Both are for `begin`, and set `index` to a place among each row's fields.
  int (*want_field)(MrBytes name, uint32_t input, uint32_t* index);
  // The field holds these columns of a row of `input` as the job writes them,
  // but with no line end and no braces. Null `columns` stand for all.
  int (*want_cells)(uint32_t input, const MrColumn* columns, size_t count,
                    uint32_t* index);
  // The columns that any file of `input` has; see MrPlugin.columns.
  int (*input_columns)(uint32_t input, const MrBytes** names, size_t* count);
  // Which of those the field `name` is, or -1.
  int64_t (*find_column)(uint32_t input, MrBytes name);
  uint32_t (*row_format)(void);  // An MrRowFormat.
  // Before any row is written. A line of JSON need not start with it.
  void (*name_first_column)(MrBytes name);
} MrHost;

enum MrCombiner {
  MR_COMBINE_NONE,
  MR_COMBINE_SUM,
  MR_COMBINE_MIN,
  MR_COMBINE_MAX
};

// What a step that takes rows must know of their columns. The job reads its
// input for them first, which for JSON means all of it.
enum MrColumns {
  MR_COLUMNS_NONE,
  MR_COLUMNS_TO_COPY,  // Enough to write rows whole: none, if it writes JSON.
  MR_COLUMNS_ALL
};

typedef struct MrPlugin {
  uint32_t abi_version;
  uint32_t whole_file;        // Map takes each file as one chunk.
  uint32_t builtin_combiner;  // An MrCombiner. Values are then MR_NUMBER, or
                              // since version 4 decimal text.
  uint32_t total_order;
  uint32_t inputs;  // If not 0, the number of INPUT arguments that it needs.
  // Keys are partitioned and grouped by what comes before their first
  // `group_separator` (-1 for none), or by `group_bytes` bytes (0 for none).
  int32_t group_separator;
  uint32_t group_bytes;

  // The plugin stores 1 here as it works, and the host now and then takes that
  // as progress and stores 0. Both are atomic. It may be null.
  uint32_t* pulse;

  // Called around each task, with the state that `begin` made.
  int (*begin)(void** state);
  int (*finish_map)(void* state);  // After the last chunk; may emit.
  void (*end)(void* state);

  int (*map)(void* state, const MrChunk* chunk);
  // The rest may be null. Both of these pull groups until there are none.
  int (*reduce)(void* state);
  int (*combine)(void* state);
  // Stores each pair's partition, a number below `partitions`, in `out`. A pair
  // may stand for several of its key, and then has the first one's value, or
  // the combiner's.
  int (*partition)(void* state, const MrPair* pairs, size_t count,
                   uint32_t partitions, uint32_t* out);

  // Since version 3.

  const struct MrPlugin* next_step;  // Null after the plugin's last.
  uint32_t takes_pairs;              // Its chunks hold pairs.
  uint32_t reduce_emits;             // It calls `emit`, in place of `write`.
  // The plugin's steps that it reads, from 1. None: the one before it.
  const uint32_t* reads;
  size_t read_count;
  // It runs again on its own output while this counter is not 0. May be null.
  const char* repeat_while;
  // Values that are not MR_NUMBER may pass the built-in combiner by.
  uint32_t mixed_values;

  // Since version 4.

  uint32_t takes_rows;  // Its chunks hold fields.
  // It writes rows as `row_format` says: from reduce or, without that, from
  // map.
  uint32_t gives_rows;
  uint32_t columns;   // An MrColumns.
  uint32_t reducers;  // If not 0, the default of -r.
  // A combiner that folds a later value of a key into an earlier one, in place.
  // It sets `merged` to 0 if it has left that as it was. May be null.
  int (*merge)(void* state, char* held, size_t held_size, MrBytes later,
               int* merged);
  // On a first step: the plugin has several forms, and a job runs the first
  // whose `when` is null, or matches its settings. That is one or more
  // NAME=PATTERN, as for fnmatch, with spaces between them.
  const char* when;
  const struct MrPlugin* next_form;
} MrPlugin;

// The symbol that every plugin exports. The host reads `abi_version` first.
__attribute__((visibility("default"))) const MrPlugin* millrace_plugin(
    const MrHost* host);

typedef struct MrSetting {
  const char* name;
  const char* help;
} MrSetting;

// Optional: the settings that the plugin knows, up to one with a null name. A
// job with any other is then refused.
__attribute__((visibility("default"))) const MrSetting* millrace_settings(void);

// Optional: what the plugin does, for `mrrun PLUGIN --help`.
__attribute__((visibility("default"))) const char* millrace_help(void);

#ifdef __cplusplus
}
#endif

#endif  // MILLRACE_ABI_H_
