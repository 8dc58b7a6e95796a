#include "python/operations.h"

namespace millrace::python {
namespace {

class Map final : public Operation {
 public:
  using Operation::Operation;

 private:
  void Take(PyObject* record) override {
    next_->Push(Call(argument_, record).get());
  }
};

class MapValues final : public Operation {
 public:
  using Operation::Operation;

 private:
  void Take(PyObject* record) override {
    const auto [key, value] = KeyAndValue(record);
    next_->Push(MakePair(key.get(), Call(argument_, value.get()).get()).get());
  }
};

class Filter final : public Operation {
 public:
  using Operation::Operation;

 private:
  void Take(PyObject* record) override {
    if (Check(PyObject_IsTrue(Call(argument_, record).get())) != 0)
      next_->Push(record);
  }
};

class FlatMap : public Operation {
 public:
  explicit FlatMap(const Recipe& recipe, const char* records_of = "records_of")
      : Operation(recipe), records_of_(Ref(Helper(records_of))) {}

 protected:
  void Take(PyObject* record) override {
    Ref items = Call(argument_, record);
    if (!PyList_CheckExact(items.get()) && !PyTuple_CheckExact(items.get()) &&
        PyIter_Check(items.get()) == 0) {
      items = Call(records_of_.get(), items.get());
    }
    ForEach(items.get(), [&](PyObject* item) {
      link_.Pulse();
      next_->Push(item);
    });
  }

 private:
  const Ref records_of_;
};

// Its function takes a list of records; and for `gather`, None after the last.
class MapBatches final : public FlatMap {
 public:
  explicit MapBatches(const Recipe& recipe)
      : FlatMap(recipe, "records_of_batch"),
        tells_end_(recipe.kind == "gather"),
        size_(recipe.kind == "map_singly" ? 1 : 4096) {}

 private:
  void Take(PyObject* record) override {
    Check(PyList_Append(batch_.get(), record));
    if (Py_SIZE(batch_.get()) == size_) PassOnHeld(/*is_last=*/false);
  }

  void PassOnHeld(bool is_last) override {
    if (Py_SIZE(batch_.get()) > 0) {
      if (size_ > 1) link_.LeaveRecord();  // Any of them may be to blame.
      FlatMap::Take(std::exchange(batch_, Ref(PyList_New(0))).get());
    }
    if (is_last && tells_end_) FlatMap::Take(Py_None);
  }

  const bool tells_end_;
  const Py_ssize_t size_;
  Ref batch_{PyList_New(0)};
};

class Limit final : public Operation {
 public:
  using Operation::Operation;

 private:
  void Take(PyObject* record) override {
    next_->Push(record);
    if (--left_ > 0) return;
    next_->Flush(/*is_last=*/true);
    throw Enough();
  }

  int64_t left_ = AsInt64(argument_).value_or(INT64_MAX);
};

class Count final : public Operation {
 public:
  using Operation::Operation;

 private:
  void Take(PyObject* /*record*/) override { ++count_; }
  void PassOnHeld(bool is_last) override {
    if (is_last) next_->Push(Ref(PyLong_FromLongLong(count_)).get());
  }

  int64_t count_ = 0;
};

}  // namespace

std::unique_ptr<Operation> MakeTransform(const Recipe& recipe) {
  const std::string_view kind = recipe.kind;
  if (kind == "map") return std::make_unique<Map>(recipe);
  if (kind == "map_values") return std::make_unique<MapValues>(recipe);
  if (kind == "filter") return std::make_unique<Filter>(recipe);
  if (kind == "flat_map") return std::make_unique<FlatMap>(recipe);
  if (kind == "map_batches" || kind == "map_singly" || kind == "gather")
    return std::make_unique<MapBatches>(recipe);
  if (kind == "limit") return std::make_unique<Limit>(recipe);
  if (kind == "count") return std::make_unique<Count>(recipe);
  return nullptr;
}

std::pair<Ref, Ref> KeyAndValue(PyObject* record) {
  if (PyTuple_CheckExact(record) && Py_SIZE(record) == 2) [[likely]] {
    return {Ref::To(At(record, 0)), Ref::To(At(record, 1))};
  }
  static PyObject* const as_pair = Helper("as_pair");
  return KeyAndValue(Call(as_pair, record).get());
}

}  // namespace millrace::python
