// The two best scores and their payloads, in one round trip to a private server.

#include <iostream>
#include <vector>

#include "riffle/client.h"

int main() {
  const std::vector<float> scores = {0.5F, 2, -1, 3};
  const std::vector<int32_t> ids = {101, 102, 103, 104};

  riffle::Plan plan;
  const auto best = plan.TopK(riffle::Tensor::View(scores), {.k = 2});
  const riffle::Value best_ids = plan.Take(riffle::Tensor::View(ids), best.indices);

  const absl::StatusOr<riffle::Client> client = riffle::Start({.device = "cpu"});
  const riffle::Outputs outputs = client.ok() ? client->Run(plan, {best_ids}) : client.status();
  if (!outputs.ok()) {
    std::cerr << outputs.status() << '\n';
    return 1;
  }
  for (const int32_t id : outputs->front().values<int32_t>()) std::cout << id << '\n';
}
