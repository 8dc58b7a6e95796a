#include "python/shuffle.h"

#include <string>

#include "python/key_codec.h"
#include "python/value_codec.h"

namespace millrace::python {
namespace {

constexpr char kLeftSide = 'l';
constexpr char kRightSide = 'r';

class PairWriter : public Operation {
 public:
  using Operation::Operation;

 protected:
  void Write(PyObject* key, PyObject* value, char side = 0) {
    wire::Buffer& out = link_.output();
    size_t start = out.StartCell();
    const bool key_comes_back = EncodeKey(key, out);
    out.EndCell(start, wire::kKey);
    if (key_comes_back && side == 0) [[likely]] {
      AddValueCell(value, out);
    } else {
      start = out.StartCell();
      if (side != 0) out.Put(side);
      if (!key_comes_back) {
        out.Put(kNoValueTag);
        EncodeValue(key, out);
      }
      EncodeValue(value, out);
      out.EndCell(start, wire::kValue);
    }
    link_.FlushIfFull();
  }
};

class ByKey final : public PairWriter {
 public:
  ByKey(const Recipe& recipe, char side) : PairWriter(recipe), side_(side) {}

 private:
  void Take(PyObject* record) override {
    const auto [key, value] = KeyAndValue(record);
    Write(key.get(), value.get(), side_);
  }

  const char side_;
};

// The record is the key, and the argument is the value.
class AsKey final : public PairWriter {
 public:
  using PairWriter::PairWriter;

 private:
  void Take(PyObject* record) override { Write(record, argument_); }
};

// The argument is a function, or None for the record itself.
class BySortKey final : public Operation {
 public:
  BySortKey(const Recipe& recipe, bool is_reversed)
      : Operation(recipe), is_reversed_(is_reversed) {}

 private:
  void Take(PyObject* record) override {
    const Ref key =
        argument_ == Py_None ? Ref::To(record) : Call(argument_, record);
    wire::Buffer& out = link_.output();
    const size_t start = out.StartCell();
    if (is_reversed_) {
      EncodeReversedKey(key.get(), out);
    } else {
      EncodeKey(key.get(), out);
    }
    out.EndCell(start, wire::kKey);
    AddValueCell(record, out);
    link_.FlushIfFull();
  }

  const bool is_reversed_;
};

class WithoutKey final : public Operation {
 public:
  using Operation::Operation;

 private:
  void Take(PyObject* record) override {
    link_.output().AddCell(wire::kKey, "");
    AddValueCell(record, link_.output());
    link_.FlushIfFull();
  }
};

// The values of a sort, which come without their keys.
class SortedValues final : public Reducer {
 public:
  using Reducer::Reducer;

 private:
  void TakeCell(const wire::Cell& cell) override {
    next_->Push(ValueOf(cell).get());
  }
};

// Tells where groups start and end. `key_` is as the first value has it.
class GroupReducer : public Reducer {
 public:
  using Reducer::Reducer;

 protected:
  // Takes the key off the front of a value that has one, and sets `key_`.
  void TakeKey(wire::Cell& value, bool replaces_key) {
    const bool has_key =
        value.kind == wire::kValue && value.bytes[0] == kNoValueTag;
    if (has_key) [[unlikely]] {
      const char* at = &value.bytes[1];
      Ref key = DecodeValue(at);
      value.bytes.remove_prefix(at - value.bytes.data());
      if (replaces_key) key_ = std::move(key);
    } else if (replaces_key) {
      key_ = DecodeKey(encoded_key_);
    }
  }

  void PassOnWithKey(PyObject* value) {
    next_->Push(MakePair(key_.get(), value).get());
  }

 private:
  virtual void TakeValue(wire::Cell value, bool is_first) = 0;
  virtual void EndGroup() = 0;

  void TakeCell(const wire::Cell& cell) final {
    if (cell.kind != wire::kKey)
      return TakeValue(cell, std::exchange(is_first_, false));
    PassOnHeld(/*is_last=*/true);
    encoded_key_ = cell.bytes;
    is_first_ = true;
  }

  void PassOnHeld(bool is_last) final {
    if (!is_last || !key_) return;
    EndGroup();
    key_ = {};
  }

  std::string encoded_key_;
  bool is_first_ = false;
};

class Distinct final : public GroupReducer {
 public:
  using GroupReducer::GroupReducer;

 private:
  void TakeValue(wire::Cell value, bool is_first) override {
    if (is_first) TakeKey(value, is_first);
  }
  void EndGroup() override { next_->Push(key_.get()); }
};

class Fold final : public GroupReducer {
 public:
  using GroupReducer::GroupReducer;

 private:
  void TakeValue(wire::Cell value, bool is_first) override {
    TakeKey(value, is_first);
    result_ = is_first ? ValueOf(value)
                       : Call(argument_, result_.get(), ValueOf(value).get());
  }
  void EndGroup() override { PassOnWithKey(result_.get()); }

  Ref result_;
};

// Maps may have added up any run of integers. So that it makes no difference
// which, all are added apart from the other values, which may be rounded.
class Sum final : public GroupReducer {
 public:
  using GroupReducer::GroupReducer;

 private:
  static void AddTo(Ref& total, Ref value) {
    total =
        total ? Ref(PyNumber_Add(total.get(), value.get())) : std::move(value);
  }

  void TakeValue(wire::Cell cell, bool is_first) override {
    TakeKey(cell, is_first);
    Ref value = ValueOf(cell);
    Ref& total = PyLong_CheckExact(value.get()) ? integers_ : others_;
    AddTo(total, std::move(value));
  }

  void EndGroup() override {
    if (others_) AddTo(integers_, std::exchange(others_, {}));
    PassOnWithKey(std::exchange(integers_, {}).get());
  }

  Ref integers_;
  Ref others_;
};

// Makes a list of a key's values, or a LargeGroup of more than fit in memory.
class ValueGatherer {
 public:
  explicit ValueGatherer(PyObject* spill_dir) : spill_dir_(spill_dir) {}

  void Add(const wire::Cell& value) {
    if (held_.size() >= (large_ ? kSpilledBlock : kLargestList)) Spill();
    held_.AddCell(value.kind, value.bytes);
    ++count_;
  }

  bool empty() const { return count_ == 0 && !large_; }

  // Makes the objects anew on each call.
  template <typename Visit>
  void ForEachCopy(Visit visit) {
    if (large_)
      ForEach(Ref(PyObject_CallMethod(large_.get(), "_copies", nullptr)).get(),
              visit);
    for (wire::CellReader cells(held_.view()); !cells.ended();)
      visit(ValueOf(cells.Next()).get());
  }

  void Clear() {
    held_.Truncate();
    count_ = 0;
    large_ = {};
  }

  // Those that were added since the last call.
  Ref Take() {
    if (large_) {
      Spill();
      return std::exchange(large_, {});
    }
    Ref list(PyList_New(std::exchange(count_, 0)));
    wire::CellReader cells(held_.view());
    for (Py_ssize_t i = 0; !cells.ended(); ++i)
      PyList_SetItem(list.get(), i, ValueOf(cells.Next()).release());
    held_.Truncate();
    return list;
  }

 private:
  // As cells. As objects they take several times as much.
  static constexpr size_t kLargestList = 2 << 20;
  static constexpr size_t kSpilledBlock = 128 << 10;

  void Spill() {
    static PyObject* const make_large = Helper("LargeGroup");
    if (!large_) large_ = Call(make_large, spill_dir_);
    const Ref added(PyObject_CallMethod(large_.get(), "_add_block", "y#n",
                                        held_.data(), std::ssize(held_.view()),
                                        std::exchange(count_, 0)));
    held_.Truncate();
  }

  PyObject* const spill_dir_;
  wire::Buffer held_;
  Py_ssize_t count_ = 0;
  Ref large_;
};

class Group final : public GroupReducer {
 public:
  Group(const Recipe& recipe, PyObject* spill_dir)
      : GroupReducer(recipe), values_(spill_dir) {}

 private:
  void TakeValue(wire::Cell value, bool is_first) override {
    TakeKey(value, is_first);
    values_.Add(value);
  }
  void EndGroup() override { PassOnWithKey(values_.Take().get()); }

  ValueGatherer values_;
};

// The right side is the step's first input, so a key's values from it come
// first. The argument says whether to keep: matches, lone lefts, lone rights.
class Join final : public GroupReducer {
 public:
  Join(const Recipe& recipe, PyObject* spill_dir)
      : GroupReducer(recipe), rights_(spill_dir) {}

 private:
  void TakeValue(wire::Cell value, bool is_first) override {
    const bool is_left = value.bytes[0] == kLeftSide;
    value.bytes.remove_prefix(1);
    TakeKey(value, is_first || is_left);
    if (!is_left) return rights_.Add(value);
    has_left_ = true;
    if (rights_.empty()) {
      if (keeps_lone_lefts_) PassOn(ValueOf(value).get(), Py_None);
    } else if (keeps_matches_) {
      // A function may change what it gets, so no two matches share an object.
      rights_.ForEachCopy(
          [&](PyObject* right) { PassOn(ValueOf(value).get(), right); });
    }
  }

  void EndGroup() override {
    if (!std::exchange(has_left_, false) && keeps_lone_rights_)
      rights_.ForEachCopy([&](PyObject* right) { PassOn(Py_None, right); });
    rights_.Clear();
  }

  void PassOn(PyObject* left, PyObject* right) {
    link_.Pulse();
    PassOnWithKey(MakePair(left, right).get());
  }

  const bool keeps_matches_ = At(argument_, 0) == Py_True;
  const bool keeps_lone_lefts_ = At(argument_, 1) == Py_True;
  const bool keeps_lone_rights_ = At(argument_, 2) == Py_True;
  ValueGatherer rights_;
  bool has_left_ = false;
};

}  // namespace

std::unique_ptr<Operation> MakePairWriter(const Recipe& recipe) {
  const std::string_view kind = recipe.kind;
  if (kind == "by_key") return std::make_unique<ByKey>(recipe, 0);
  if (kind == "left") return std::make_unique<ByKey>(recipe, kLeftSide);
  if (kind == "right") return std::make_unique<ByKey>(recipe, kRightSide);
  if (kind == "as_key") return std::make_unique<AsKey>(recipe);
  if (kind == "ascending" || kind == "descending")
    return std::make_unique<BySortKey>(recipe, kind == "descending");
  if (kind == "hand_over") return std::make_unique<WithoutKey>(recipe);
  return nullptr;
}

std::unique_ptr<Reducer> MakeReducer(const Recipe& recipe,
                                     PyObject* spill_dir) {
  const std::string_view kind = recipe.kind;
  if (kind == "sorted") return std::make_unique<SortedValues>(recipe);
  if (kind == "distinct") return std::make_unique<Distinct>(recipe);
  if (kind == "fold") return std::make_unique<Fold>(recipe);
  if (kind == "sum") return std::make_unique<Sum>(recipe);
  if (kind == "group") return std::make_unique<Group>(recipe, spill_dir);
  if (kind == "join") return std::make_unique<Join>(recipe, spill_dir);
  Raise(PyExc_SystemError, "the plan has an unknown reducer");
}

}  // namespace millrace::python
