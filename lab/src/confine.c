/*
 * The guards that no shell tool can set.
 *
 *   confine devices CGROUP   limits a cgroup2 folder to harmless devices
 *   confine run COMMAND...   runs COMMAND without power over the clock, kernel or swap
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/bpf.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

enum { TYPE = BPF_REG_2, MAJOR = BPF_REG_3, MINOR = BPF_REG_4 };

#define LOAD(reg, field) \
  {BPF_LDX | BPF_MEM | BPF_W, reg, BPF_REG_1, offsetof(struct bpf_cgroup_dev_ctx, field), 0}
#define SKIP_IF(reg, test, value, count) {BPF_JMP | test | BPF_K, reg, 0, count, value}
#define RETURN(value) {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, value}, {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}
#define ALLOW(major, minor) SKIP_IF(MAJOR, BPF_JNE, major, 3), SKIP_IF(MINOR, BPF_JNE, minor, 2), RETURN(1)
#define ALLOW_MAJOR(major) SKIP_IF(MAJOR, BPF_JNE, major, 2), RETURN(1)

/*
 * A BPF filter even on cgroup v1: under a v1 deny list runc cannot start a privileged
 * container, such as kube-proxy. Filters further down can only narrow this one.
 */
static void limit_devices(const char *path) {
  const struct bpf_insn program[] = {
      LOAD(TYPE, access_type),
      LOAD(MAJOR, major),
      LOAD(MINOR, minor),
      {BPF_ALU | BPF_AND | BPF_K, TYPE, 0, 0, 0xffff},
      SKIP_IF(TYPE, BPF_JEQ, BPF_DEVCG_DEV_CHAR, 2),
      RETURN(0),
      ALLOW(0, 0),      /* overlayfs whiteout */
      ALLOW(1, 3),      /* null */
      ALLOW(1, 5),      /* zero */
      ALLOW(1, 7),      /* full */
      ALLOW(1, 8),      /* random */
      ALLOW(1, 9),      /* urandom */
      ALLOW(5, 0),      /* tty */
      ALLOW(5, 2),      /* ptmx */
      ALLOW_MAJOR(136), /* ptys */
      RETURN(0),
  };
  int cgroup = open(path, O_RDONLY | O_DIRECTORY);
  if (cgroup < 0) err(1, "%s", path);

  union bpf_attr request;
  memset(&request, 0, sizeof request);
  request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
  request.insns = (uintptr_t)program;
  request.insn_cnt = COUNT(program);
  request.license = (uintptr_t) "Apache-2.0";
  long filter = syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
  if (filter < 0) err(1, "loading the device filter");

  memset(&request, 0, sizeof request);
  request.target_fd = cgroup;
  request.attach_bpf_fd = filter;
  request.attach_type = BPF_CGROUP_DEVICE;
  request.attach_flags = BPF_F_ALLOW_MULTI;
  if (syscall(SYS_bpf, BPF_PROG_ATTACH, &request, sizeof request) < 0) err(1, "attaching the device filter");
}

/* Swap needs only SYS_ADMIN, which a node must keep. The 32-bit ABIs would be a way round. */
static void block_swap(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 0, 5),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, __X32_SYSCALL_BIT, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_swapon, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_swapoff, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
  };
  struct sock_fprog filter = {COUNT(rules), rules};
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) < 0) err(1, "installing the seccomp filter");
}

static void drop_capabilities(void) {
  const int dropped[] = {CAP_SYS_TIME, CAP_SYS_BOOT, CAP_SYS_MODULE, CAP_SYS_RAWIO, CAP_SYSLOG};
  for (size_t i = 0; i < COUNT(dropped); i++)
    if (prctl(PR_CAPBSET_DROP, dropped[i], 0, 0, 0) < 0) err(1, "dropping capability %d", dropped[i]);

  /* An inheritable capability would come back at exec, whatever the bounding set says. */
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct sets[2];
  if (syscall(SYS_capget, &header, sets) < 0) err(1, "reading capabilities");
  sets[0].inheritable = sets[1].inheritable = 0;
  if (syscall(SYS_capset, &header, sets) < 0) err(1, "clearing inheritable capabilities");
}

int main(int argc, char **argv) {
  if (argc == 3 && strcmp(argv[1], "devices") == 0) {
    limit_devices(argv[2]);
    return 0;
  }
  if (argc < 3 || strcmp(argv[1], "run") != 0) errx(1, "usage: confine devices CGROUP | run COMMAND...");
  block_swap();
  drop_capabilities();
  execvp(argv[2], argv + 2);
  err(1, "%s", argv[2]);
}
