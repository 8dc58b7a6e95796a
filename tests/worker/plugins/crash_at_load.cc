// Dies, with no chance to say why, before anything can be asked of it.

#include <csignal>

__attribute__((constructor)) static void Crash() { std::raise(SIGKILL); }
