/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <systemd/sd-event.h>

#include "base/number.h"
#include "base/spawn.h"
#include "base/text.h"
#include "trial/channel.h"

/* If we were suspended past the deadline, the answer may be waiting behind other output. */
#define MOST_LATE_EVENTS 64

static const int interrupts[] = { SIGINT, SIGTERM, SIGHUP };

struct p2p_channel {
	pid_t pid;
	int input, output, errors;
	struct p2p_lines output_lines, error_lines;
	p2p_line_handler *on_line;
	void *userdata;
	char complaint[512];

	sd_event *event;
	uint64_t deadline;
	unsigned late_events;
	bool has_ended, is_interrupted;
};

static void do_nothing(int number)
{
}

void p2p_channel_defer_interrupts(void)
{
	struct sigaction action;
	sigset_t signals;

	/* A signal that is ignored, as under nohup, would be queued if it were blocked. */
	sigemptyset(&signals);
	for (size_t i = 0; i < ELEMENTS(interrupts); i++)
		if (sigaction(interrupts[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
			sigaction(interrupts[i], &(struct sigaction){ .sa_handler = do_nothing },
				  NULL);
			sigaddset(&signals, interrupts[i]);
		}
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

/* An engine's last line may only say where to find help, so earlier ones are kept too. */
static void take_complaint(char *line, void *userdata)
{
	struct p2p_channel *channel = userdata;
	size_t length = strlen(channel->complaint);

	if (length > sizeof(channel->complaint) / 2)
		length = 0;
	if (length && line[0])
		channel->complaint[length++] = ' ';
	if (line[0])
		p2p_text_escape(channel->complaint + length, sizeof(channel->complaint) - length,
				line);
}

static int on_errors(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	struct p2p_channel *channel = userdata;

	if (p2p_lines_read(&channel->error_lines, fd, take_complaint, channel) > 0)
		return 0;
	return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

static int on_output(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	struct p2p_channel *channel = userdata;

	if (p2p_lines_read(&channel->output_lines, fd, channel->on_line, channel->userdata) > 0)
		return 0;

	/* Its last words may not have been read yet. */
	p2p_lines_read(&channel->error_lines, channel->errors, take_complaint, channel);
	channel->has_ended = true;
	return sd_event_source_set_enabled(source, SD_EVENT_OFF);
}

static int on_interrupt(sd_event_source *source, const struct signalfd_siginfo *info,
			void *userdata)
{
	struct p2p_channel *channel = userdata;

	channel->is_interrupted = true;
	return 0;
}

/* It gets none of our files, since a process that cannot be killed would hold them open. */
static int spawn(struct p2p_channel *channel, struct p2p_strings argv)
{
	int input[2] = { -1, -1 }, output[2] = { -1, -1 }, errors[2] = { -1, -1 }, r = 0;
	const struct timeval send_limit = { .tv_sec = 10 };
	posix_spawn_file_actions_t files;

	/* Unlike a pipe, a socket can be written to without the risk of SIGPIPE. */
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input) < 0 ||
	    setsockopt(input[0], SOL_SOCKET, SO_SNDTIMEO, &send_limit, sizeof(send_limit)) < 0 ||
	    pipe2(output, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0 ||
	    fcntl(errors[0], F_SETFL, O_NONBLOCK) < 0)
		r = -errno;
	channel->input = input[0];
	channel->output = output[0];
	channel->errors = errors[0];

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, input[1], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&files, output[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&files, errors[1], STDERR_FILENO);
	posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
	if (r == 0)
		r = p2p_spawn(argv, &files, &channel->pid);
	posix_spawn_file_actions_destroy(&files);
	closep(&input[1]);
	closep(&output[1]);
	closep(&errors[1]);
	return r;
}

static int add_events(struct p2p_channel *channel)
{
	int r = sd_event_new(&channel->event);

	if (r >= 0)
		r = sd_event_add_io(channel->event, NULL, channel->output, EPOLLIN, on_output,
				    channel);
	if (r >= 0)
		r = sd_event_add_io(channel->event, NULL, channel->errors, EPOLLIN, on_errors,
				    channel);

	/* sd-event takes only signals that are blocked, which are the deferred ones. */
	for (size_t i = 0; r >= 0 && i < ELEMENTS(interrupts); i++)
		sd_event_add_signal(channel->event, NULL, interrupts[i], on_interrupt, channel);
	return r;
}

int p2p_channel_open(struct p2p_strings argv, p2p_line_handler *on_line, void *userdata,
		     struct p2p_channel **ret)
{
	struct p2p_channel *channel = calloc(1, sizeof(*channel));

	if (!channel)
		return -ENOMEM;
	channel->on_line = on_line;
	channel->userdata = userdata;

	int r = spawn(channel, argv);
	if (r >= 0)
		r = add_events(channel);
	if (r < 0) {
		p2p_channel_close(channel, 0);
		return r;
	}
	*ret = channel;
	return 0;
}

/* A wrapper needs a moment after its output has ended, as to remove a container. */
static void await_exit(struct p2p_channel *channel)
{
	siginfo_t info = {};

	while (waitid(P_PID, (id_t)channel->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	       !info.si_pid && p2p_clock(CLOCK_MONOTONIC) < channel->deadline)
		usleep(MSEC);
}

void p2p_channel_close(struct p2p_channel *channel, uint64_t grace)
{
	if (!channel)
		return;
	closep(&channel->input);
	if (grace) {
		p2p_channel_set_timeout(channel, grace);
		while (p2p_channel_run(channel) == 0)
			continue;
		await_exit(channel);
	}
	if (channel->pid > 0) {
		kill(-channel->pid, SIGKILL);
		waitpid(channel->pid, NULL, WNOHANG);
	}
	sd_event_unref(channel->event);
	closep(&channel->output);
	closep(&channel->errors);
	free(channel);
}

void p2p_channel_send(struct p2p_channel *channel, const char *line)
{
	struct iovec parts[] = { { (char *)line, strlen(line) }, { (char *)"\n", 1 } };

	sendmsg(channel->input, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = ELEMENTS(parts) },
		MSG_NOSIGNAL);
}

void p2p_channel_set_timeout(struct p2p_channel *channel, uint64_t timeout)
{
	uint64_t now = p2p_clock(CLOCK_MONOTONIC);

	channel->deadline = now + MIN(timeout, UINT64_MAX - now);
	channel->late_events = 0;
}

int p2p_channel_run(struct p2p_channel *channel)
{
	uint64_t now = p2p_clock(CLOCK_MONOTONIC);
	bool is_late = now >= channel->deadline;

	if (channel->has_ended)
		return -EPIPE;

	int r = sd_event_run(channel->event, is_late ? 0 : MIN(channel->deadline - now, MINUTE));
	if (r < 0)
		return r;
	if (channel->is_interrupted) {
		channel->is_interrupted = false;
		return -EINTR;
	}
	if (is_late && (r == 0 || ++channel->late_events > MOST_LATE_EVENTS))
		return -ETIMEDOUT;
	return 0;
}

const char *p2p_channel_complaint(const struct p2p_channel *channel)
{
	return channel->complaint;
}
