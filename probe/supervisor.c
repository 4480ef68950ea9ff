/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/lines.h"
#include "base/number.h"
#include "model/protocol.h"
#include "options.h"
#include "supervisor.h"
#include "worker.h"

/* A process that a runtime has started may go on writing, so the last reads are bounded. */
#define MOST_LAST_READS 64

struct child {
	pid_t pid; /* 0 if it is not running */
	int input, output;
	struct p2p_lines lines;
};

static struct child children[P2P_MOST_WORKERS];
static size_t child_count; /* those past this were never started */
static int child_signals;

static void must(bool worked, const char *what)
{
	if (worked)
		return;
	perror(what);
	exit(EXIT_FAILURE);
}

static void __attribute__((noreturn)) become_worker(pid_t supervisor, int input, int output)
{
	sigset_t none;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != supervisor)
		_exit(EXIT_FAILURE);
	setpgid(0, 0);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);

	dup2(input, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	worker_run();
}

static void start(struct child *child)
{
	pid_t supervisor = getpid();
	int input[2], output[2];

	must(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0, "pipe");
	child->pid = fork();
	must(child->pid >= 0, "fork");
	if (child->pid == 0)
		become_worker(supervisor, input[0], output[1]);

	setpgid(child->pid, child->pid);
	close(input[0]);
	close(output[1]);
	child->input = input[1];
	child->output = output[0];
	child->lines.length = 0;
	fcntl(child->output, F_SETFL, O_NONBLOCK);
	child_count = MAX(child_count, (size_t)(child - children) + 1);
}

static void pass_up(char *line, void *userdata)
{
	if (line[0])
		printf("%td %s\n", (struct child *)userdata - children, line);
}

static ssize_t read_from(struct child *child)
{
	ssize_t count = p2p_lines_read(&child->lines, child->output, pass_up, child);

	if (count == 0) {
		close(child->output);
		child->output = -1;
	}
	return count;
}

static void reap(struct child *child)
{
	siginfo_t info = {};

	/* Until it is reaped, its number cannot pass to another process group. */
	if (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || !info.si_pid)
		return;
	kill(-child->pid, SIGKILL);
	waitpid(child->pid, NULL, 0);
	child->pid = 0;

	for (int reads = 0; reads < MOST_LAST_READS; reads++)
		if (read_from(child) <= 0)
			break;
	close(child->input);
	closep(&child->output);

	bool exited = info.si_code == CLD_EXITED;
	printf(P2P_PROBE_ENDED "%td %d %d\n", child - children, exited ? info.si_status : 0,
	       exited ? 0 : info.si_status);
}

/* Returns one that is still there, or 0. */
static pid_t reap_all(void)
{
	struct signalfd_siginfo info;
	pid_t left = 0;

	while (read(child_signals, &info, sizeof(info)) > 0)
		continue;
	for (struct child *child = children; child < children + child_count; child++) {
		if (child->pid)
			reap(child);
		if (child->pid)
			left = child->pid;
	}
	return left;
}

static int milliseconds_left(uint64_t began, uint64_t limit)
{
	uint64_t passed = p2p_clock(CLOCK_MONOTONIC) - began;

	return passed < limit ? (int)MIN((limit - passed) / MSEC + 1, INT_MAX) : 0;
}

/* SIGKILL cannot end a process that is stuck in a driver. Returns such a one, or 0. */
static pid_t stop_all(void)
{
	uint64_t began = p2p_clock(CLOCK_MONOTONIC);
	struct pollfd signals = { child_signals, POLLIN };
	pid_t survivor;

	for (struct child *child = children; child < children + child_count; child++)
		if (child->pid)
			kill(-child->pid, SIGKILL);
	do
		survivor = reap_all();
	while (survivor && poll(&signals, 1, milliseconds_left(began, P2P_TIME_TO_DIE)) != 0);
	return survivor;
}

static void pass_down(char *line, void *userdata)
{
	char *command;
	unsigned long number = strtoul(line, &command, 10);

	if (streq(line, P2P_PROBE_STOP))
		printf(P2P_PROBE_STOPPED "%d\n", stop_all());
	if (streq(line, P2P_PROBE_QUIT))
		*(bool *)userdata = true;
	if (command == line || *command != ' ' || number >= P2P_MOST_WORKERS)
		return;
	if (!children[number].pid)
		start(&children[number]);
	dprintf(children[number].input, "%s\n", command + 1);
}

/* Returns false once p2pctl has gone. A wrapper may hide that, so a long silence counts too. */
static bool relay(struct p2p_lines *commands, uint64_t *heard_at)
{
	struct pollfd all[2 + P2P_MOST_WORKERS] = { { STDIN_FILENO, POLLIN },
						    { child_signals, POLLIN } };
	struct pollfd *outputs = all + 2;
	bool must_quit = false;
	int timeout = -1;

	for (size_t i = 0; i < child_count; i++) {
		outputs[i] = (struct pollfd){ children[i].pid ? children[i].output : -1, POLLIN };
		if (children[i].pid)
			timeout = milliseconds_left(*heard_at, options.patience);
	}
	poll(all, 2 + child_count, timeout);

	for (size_t i = 0; i < child_count; i++)
		if (outputs[i].revents)
			read_from(&children[i]);
	if (all[1].revents)
		reap_all();
	if (!all[0].revents)
		return timeout != 0;
	*heard_at = p2p_clock(CLOCK_MONOTONIC);
	return p2p_lines_read(commands, STDIN_FILENO, pass_down, &must_quit) > 0 && !must_quit;
}

int supervisor_run(void)
{
	struct p2p_lines commands = {};
	uint64_t heard_at = 0;
	sigset_t signals;

	/* Workers inherit this, which keeps a library's log from being lost in a hang. */
	setvbuf(stdout, NULL, _IOLBF, 0);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	child_signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	must(child_signals >= 0, "signalfd");

	puts("\n" P2P_PROBE_READY VERSION_STRING);
	while (relay(&commands, &heard_at))
		continue;

	/* p2pctl may only be suspended. It must not take the workers' end for a crash. */
	close(STDOUT_FILENO);
	stop_all();
	return EXIT_SUCCESS;
}
