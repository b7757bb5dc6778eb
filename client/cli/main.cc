#include <malloc.h>

#include <csignal>
#include <iostream>

#include "client/cli/commands.h"

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  // A fixed threshold gives the memory of parsed chunks back as soon as it is freed.
  mallopt(M_MMAP_THRESHOLD, 1 << 17);
  std::ios::sync_with_stdio(false);
  riffle::cli::Parser parser;
  riffle::cli::AddSelectCommands(parser);
  riffle::cli::AddDescribeCommand(parser);
  riffle::cli::AddSortCommands(parser);
  riffle::cli::AddGroupCommands(parser);
  riffle::cli::AddSampleCommands(parser);
  riffle::cli::AddQuantizedCommands(parser);
  riffle::cli::AddServerCommands(parser);
  parser.AddCompletion();
  return parser.Run(argc, argv);
}
