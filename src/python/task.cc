#include "python/task.h"

#include <memory>
#include <vector>

#include "python/operations.h"
#include "python/record_maker.h"
#include "python/results.h"
#include "python/shuffle.h"

namespace millrace::python {
namespace {

// Clears the exception that is set, and returns it.
Ref TakeException() {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback != nullptr) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return Ref(value);
}

class TaskRun {
 public:
  TaskRun(PyObject* task, Link& link)
      : task_(task), link_(link), operations_(Member("operations")) {}

  void Run() {
    try {
      if (Member("is_reduce").get() == Py_True) {
        Reduce();
      } else if (const Ref own = Member("own_records"); own.get() != Py_None) {
        MapOwnRecords(own.get());
      } else {
        MapInput();
      }
    } catch (const Enough&) {  // NOLINT(bugprone-empty-catch): it only unwinds.
    }
    if (link_.output().size() > 0) link_.Ask(wire::Signal::kFull);
  }

 private:
  Ref Member(const char* name) const {
    return Ref(PyObject_GetAttrString(task_, name));
  }

  Recipe RecipeOf(int index) const {
    PyObject* const operation = At(operations_.get(), index);
    return {Utf8(At(operation, 0), kEscapeBytes).view(), At(operation, 1),
            index, link_};
  }

  std::unique_ptr<Operation> MakeChain(int first) const {
    const Recipe recipe = RecipeOf(first);
    std::unique_ptr<Operation> operation = MakeTransform(recipe);
    if (operation != nullptr) {
      operation->Append(MakeChain(first + 1));
      return operation;
    }
    operation = MakePairWriter(recipe);
    return operation != nullptr ? std::move(operation)
                                : MakeResultWriter(recipe);
  }

  // Tells the worker of an error in `work`. It returns if the worker wants to
  // hear of further bad records. `subject` gives the record or key, or null.
  template <typename Work, typename Subject>
  void Try(Work work, Subject subject) {
    try {
      work();
    } catch (const PythonError& error) {
      const Ref exception = TakeException();
      const Ref subjects(subject() != nullptr ? PyTuple_Pack(1, subject())
                                              : PyTuple_New(0));
      const Ref report(PyObject_CallMethod(task_, "report", "OiO",
                                           exception.get(), error.operation,
                                           subjects.get()));
      wire::Buffer& out = link_.output();
      out.Truncate();  // The attempt's output is of no use now.
      out.AddCell(wire::kText, BytesOf(At(report.get(), 0)));
      out.AddCell(wire::kText, BytesOf(At(report.get(), 1)));
      link_.Ask(At(report.get(), 2) == Py_True ? wire::Signal::kFault
                                               : wire::Signal::kRefusal);
    }
  }

  // The record in hand, unless the fault came from a whole batch.
  PyObject* InHand(PyObject* record) const {
    return link_.is_on_record() ? record : nullptr;
  }

  void Flush(Operation& chain, bool is_last) {
    link_.LeaveRecord();
    Try([&] { chain.Flush(is_last); }, []() -> PyObject* { return nullptr; });
  }

  void MapInput() {
    const Ref fields = Member("fields");
    RecordMaker maker(fields.get(), Member("with_source").get() == Py_True);
    const std::unique_ptr<Operation> chain = MakeChain(0);
    while (std::optional<wire::CellReader> cells = link_.NextInput()) {
      maker.Start(*cells);
      for (uint64_t index = 0; !cells->ended(); ++index) {
        link_.StartRecord(index);
        Ref record;
        Try([&] { chain->Push((record = maker.Next(*cells)).get()); },
            [&] { return InHand(record.get()); });
      }
      Flush(*chain, /*is_last=*/false);
    }
    Flush(*chain, /*is_last=*/true);
  }

  void MapOwnRecords(PyObject* records) {
    const std::unique_ptr<Operation> chain = MakeChain(0);
    const auto push = [&](PyObject* record) {
      link_.StartRecord(0);
      Try([&] { chain->Push(record); }, [&] { return InHand(record); });
    };
    Try([&] { ForEach(records, push); }, []() -> PyObject* { return nullptr; });
    Flush(*chain, /*is_last=*/true);
  }

  void Reduce() {
    const Ref spill_dir = Member("spill_dir");
    const std::unique_ptr<Reducer> reducer =
        MakeReducer(RecipeOf(0), spill_dir.get());
    reducer->Append(MakeChain(1));
    const auto key = [&] { return InHand(reducer->key()); };
    while (std::optional<wire::CellReader> cells = link_.NextInput()) {
      while (!cells->ended()) {
        link_.StartRecord(0);
        Try([&] { reducer->Add(cells->Next()); }, key);
      }
      Flush(*reducer, /*is_last=*/false);
    }
    link_.StartRecord(0);
    Try([&] { reducer->Flush(/*is_last=*/true); }, key);
  }

  PyObject* const task_;
  Link& link_;
  const Ref operations_;
};

}  // namespace

void RunTask(PyObject* task, Link& link) { TaskRun(task, link).Run(); }

}  // namespace millrace::python
