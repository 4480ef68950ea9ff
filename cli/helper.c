/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <systemd/sd-event.h>

#include "helper.h"
#include "program.h"

/* A killed process must first leave the driver, which frees its memory. */
#define TIME_TO_DIE (5 * SECOND)

static const int interrupts[] = { SIGINT, SIGTERM, SIGHUP };

struct run {
	const struct helper_call *call;
	struct helper_exit exit;
	sd_event *event;
	sd_event_source *deadline;
	pid_t pid;
	int output;
	bool killed;
	char line[2048];
	size_t length;
};

static void run_done(struct run *run)
{
	sd_event_source_unref(run->deadline);
	sd_event_unref(run->event);
	closep(&run->output);
}

static void block_signal(int number)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, number);
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

void helper_defer_interrupts(void)
{
	struct sigaction action;

	/* A signal that is ignored, as under nohup, would be queued if it were blocked. */
	for (size_t i = 0; i < ELEMENTS(interrupts); i++)
		if (sigaction(interrupts[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			block_signal(interrupts[i]);
}

/* Returns what read() did. */
static ssize_t read_lines(struct run *run)
{
	char bytes[4096];
	ssize_t count = read(run->output, bytes, sizeof(bytes));

	for (ssize_t i = 0; i < count; i++) {
		if (bytes[i] == '\n') {
			run->line[run->length] = '\0';
			run->length = 0;
			run->call->on_line(run->line, run->call->userdata);
		} else if (run->length < sizeof(run->line) - 1) {
			run->line[run->length++] = bytes[i];
		}
	}
	return count;
}

static int on_output(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	return read_lines(userdata) == 0 ? sd_event_source_set_enabled(source, SD_EVENT_OFF) : 0;
}

static int on_child_exit(sd_event_source *source, const siginfo_t *info, void *userdata)
{
	struct run *run = userdata;

	if (info->si_code == CLD_EXITED)
		run->exit.status = info->si_status;
	else
		run->exit.signal = info->si_status;

	/* A process that the runtime started may go on writing, so this is bounded. */
	for (int reads = 0; reads < 64; reads++)
		if (read_lines(run) <= 0)
			break;
	return sd_event_exit(run->event, 0);
}

static int kill_helper(struct run *run)
{
	run->killed = true;
	kill(-run->pid, SIGKILL);
	sd_event_source_set_time_relative(run->deadline, TIME_TO_DIE);
	return sd_event_source_set_enabled(run->deadline, SD_EVENT_ONESHOT);
}

static int on_deadline(sd_event_source *source, uint64_t now, void *userdata)
{
	struct run *run = userdata;

	if (run->killed) {
		run->exit.survivor = run->pid;
		return sd_event_exit(run->event, 0);
	}
	run->exit.timed_out = true;
	return kill_helper(run);
}

static int on_interrupt(sd_event_source *source, const struct signalfd_siginfo *info,
			void *userdata)
{
	struct run *run = userdata;

	run->exit.interrupted = true;
	return run->killed ? 0 : kill_helper(run);
}

/* The helper gets none of our files, since a process that cannot be killed would hold them open. */
static int spawn(struct cli *cli, struct run *run)
{
	struct p2p_strings argv = {};
	posix_spawn_file_actions_t files;
	int ends[2];

	P2P_APPEND(&cli->arena, argv, cli->engine->data.probe);
	for (const char *const *argument = run->call->arguments; *argument; argument++)
		P2P_APPEND(&cli->arena, argv, *argument);
	P2P_APPEND(&cli->arena, argv, NULL);
	if (cli->arena.failed)
		return -ENOMEM;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	run->output = ends[0];
	fcntl(run->output, F_SETFL, O_NONBLOCK);

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, ends[1], STDERR_FILENO);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

	int r = program_spawn(argv.items, &files, &run->pid);
	posix_spawn_file_actions_destroy(&files);
	close(ends[1]);
	return r;
}

static int follow(struct run *run)
{
	int r = sd_event_new(&run->event);

	if (r >= 0)
		r = sd_event_add_io(run->event, NULL, run->output, EPOLLIN, on_output, run);
	if (r >= 0)
		r = sd_event_add_child(run->event, NULL, run->pid, WEXITED, on_child_exit, run);
	if (r >= 0)
		r = sd_event_add_time_relative(run->event, &run->deadline, CLOCK_MONOTONIC,
					       run->call->timeout, MSEC, on_deadline, run);
	if (r < 0)
		return r;

	/* sd-event takes only signals that are blocked, which are the deferred ones. */
	for (size_t i = 0; i < ELEMENTS(interrupts); i++)
		sd_event_add_signal(run->event, NULL, interrupts[i], on_interrupt, run);
	return sd_event_loop(run->event);
}

int helper_run(struct cli *cli, const struct helper_call *call, struct helper_exit *ret)
{
	AUTO(run_done) struct run run = { .call = call, .output = -1 };

	/* If our parent ignored SIGCHLD, the kernel would reap the helper and tell us nothing. */
	signal(SIGCHLD, SIG_DFL);
	block_signal(SIGCHLD);

	int r = spawn(cli, &run);
	if (r < 0)
		return r;
	r = follow(&run);
	if (r < 0) {
		kill(-run.pid, SIGKILL);
		return r;
	}
	*ret = run.exit;
	return 0;
}
