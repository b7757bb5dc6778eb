#include <csignal>
#include <iostream>

#include "client/cli/commands.h"

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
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
