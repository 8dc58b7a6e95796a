// Map/reduce on libgearman alone: `split` cuts a text into words and adds up
// the lengths that `measure` finds.
//
//   partition split|measure PORT
//   partition client PORT FUNCTION REDUCER <payload

#include <libgearman/gearman.h>

#include <iostream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace {

std::string TextOf(const gearman_result_st* result) {
  return {gearman_result_value(result), gearman_result_size(result)};
}

gearman_return_t Split(gearman_job_st* job, void* /*context*/) {
  std::istringstream text(
      std::string(static_cast<const char*>(gearman_job_workload(job)),
                  gearman_job_workload_size(job)));
  for (std::string word; text >> word;) {
    if (gearman_failed(gearman_job_send_data(job, word.data(), word.size()))) {
      return GEARMAN_ERROR;
    }
  }
  return GEARMAN_SUCCESS;
}

gearman_return_t Measure(gearman_job_st* job, void* /*context*/) {
  const std::string length = std::to_string(gearman_job_workload_size(job));
  return gearman_job_send_complete(job, length.data(), length.size());
}

gearman_return_t AddUp(gearman_aggregator_st* /*aggregator*/,
                       gearman_task_st* task, gearman_result_st* result) {
  int pieces = 0;
  int total = 0;
  for (; task != nullptr; task = gearman_next(task), ++pieces) {
    total += std::stoi(TextOf(gearman_task_result(task)));
  }
  const std::string text =
      std::to_string(pieces) + " pieces, " + std::to_string(total);
  return gearman_result_store_value(result, text.data(), text.size());
}

int Work(const std::string& name, int port) {
  gearman_worker_st* worker = gearman_worker_create(nullptr);
  gearman_worker_add_server(worker, "127.0.0.1", port);
  gearman_worker_define_function(
      worker, name.data(), name.size(),
      name == "split" ? gearman_function_create_partition(Split, AddUp)
                      : gearman_function_create(Measure),
      0, nullptr);
  while (gearman_success(gearman_worker_work(worker))) {
  }
  return 1;
}

int Ask(int port, const std::string& function, const std::string& reducer) {
  const std::string payload(std::istreambuf_iterator<char>(std::cin), {});
  gearman_client_st* client = gearman_client_create(nullptr);
  gearman_client_add_server(client, "127.0.0.1", port);
  gearman_argument_t argument =
      gearman_argument_make(nullptr, 0, payload.data(), payload.size());
  gearman_task_st* task = gearman_execute_by_partition(
      client, function.data(), function.size(), reducer.data(), reducer.size(),
      nullptr, 0, nullptr, &argument, nullptr);
  if (task == nullptr || gearman_failed(gearman_task_return(task))) return 1;
  std::cout << TextOf(gearman_task_result(task));
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args(argv, argv + argc);
  const int port = std::stoi(args.at(2));
  return args[1] == "client" ? Ask(port, args.at(3), args.at(4))
                             : Work(args[1], port);
}
