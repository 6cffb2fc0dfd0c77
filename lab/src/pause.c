/* The process that holds a pod's namespaces. */
#include <signal.h>
#include <unistd.h>

static void stop(int number) {
  (void)number;
  _exit(0);
}

int main(void) {
  /* PID 1 gets only the signals that it handles, and inherits the pod's orphans. */
  signal(SIGINT, stop);
  signal(SIGTERM, stop);
  signal(SIGCHLD, SIG_IGN);
  for (;;) pause();
}
