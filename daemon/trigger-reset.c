/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * The kernel turns ACS back on in pci_restore_state(), after each reset and resume of any device,
 * and sends no event. A kprobe on the next function that it calls raises SIGIO here.
 *
 * It is no kretprobe on pci_restore_state() itself because each processor needs its own probe, and
 * each kretprobe sets memory aside for the square of the number of processors.
 */

#include <linux/perf_event.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "triggers.h"

#define PMU_TYPE "/sys/bus/event_source/devices/kprobe/type"

struct reset_trigger {
	struct trigger base;
	struct perf_event_attr probe;
	LIST(int) events; /* one for each processor, since an event sees only its own */
	size_t next;      /* to be opened */
	sd_event_source *opener;
};

static int describe_probe(const struct p2p_root *root, struct perf_event_attr *ret)
{
	char text[32];
	uint64_t type;

	if (!p2p_root_read(root, PMU_TYPE, text, sizeof(text)) ||
	    !p2p_parse_count(text, UINT32_MAX, &type))
		return -EOPNOTSUPP;

	*ret = (struct perf_event_attr){
		.size = sizeof(*ret),
		.type = (uint32_t)type,

		.kprobe_func = (uintptr_t) "pci_restore_iov_state",
		.sample_period = 1,
	};
	return 0;
}

/* A signal, unlike poll(), needs no ring buffer. A processor that is offline gives ENODEV. */
static int open_next(struct reset_trigger *self)
{
	size_t cpu = self->next++;
	int fd = (int)syscall(SYS_perf_event_open, &self->probe, -1, (int)cpu, -1,
			      PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno == ENODEV ? 0 : -errno;
	closep(&self->events.items[cpu]);
	self->events.items[cpu] = fd;
	if (fcntl(fd, F_SETOWN, getpid()) < 0 || fcntl(fd, F_SETFL, O_ASYNC) < 0)
		return -errno;
	return 0;
}

/* Each takes milliseconds, so on a large machine they must not delay the boot or a repair. */
static int on_idle(sd_event_source *source, void *userdata)
{
	struct reset_trigger *self = userdata;

	if (self->next == self->events.count || self->base.error)
		return sd_event_source_set_enabled(source, SD_EVENT_OFF);
	self->base.error = open_next(self);
	return 0;
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata)
{
	scheduler_note_change(userdata, CAUSE_RESET);
	return 0;
}

static int listen_for_signal(struct trigger *trigger)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	sigprocmask(SIG_BLOCK, &signals, NULL);

	int r = sd_event_add_signal(trigger->scheduler->manager->event, &trigger->source, SIGIO,
				    on_signal, trigger->scheduler);
	if (r < 0)
		return r;
	return trigger_make_urgent(trigger);
}

static int start(struct trigger *trigger)
{
	struct reset_trigger *self = (struct reset_trigger *)trigger;
	struct manager *manager = trigger->scheduler->manager;

	/* The running kernel knows nothing of a fake machine. */
	if (manager->engine->root.path[0])
		return TRIGGER_UNUSED;

	for (int cpus = get_nprocs_conf(); cpus > 0; cpus--)
		P2P_APPEND(&manager->arena, self->events, -1);
	if (!self->events.count)
		return -ENOMEM;

	int r = describe_probe(&manager->engine->root, &self->probe);
	if (r >= 0)
		r = listen_for_signal(trigger);
	if (r >= 0)
		r = open_next(self);
	if (r >= 0)
		r = sd_event_add_defer(manager->event, &self->opener, on_idle, self);
	if (r >= 0)
		r = sd_event_source_set_priority(self->opener, SD_EVENT_PRIORITY_IDLE);
	if (r < 0)
		return r;
	return sd_event_source_set_enabled(self->opener, SD_EVENT_ON);
}

/* Sleep takes every processor but the first offline, which ends its event for good. */
static void arm(struct trigger *trigger, enum cause cause)
{
	struct reset_trigger *self = (struct reset_trigger *)trigger;

	if (cause != CAUSE_RESUME)
		return;
	self->next = 1;
	sd_event_source_set_enabled(self->opener, SD_EVENT_ON);
}

static void stop(struct trigger *trigger)
{
	struct reset_trigger *self = (struct reset_trigger *)trigger;

	sd_event_source_unref(self->opener);
	EACH(fd, self->events)
		closep(fd);
}

const struct trigger_type trigger_reset = {
	.name = "reset",
	.size = sizeof(struct reset_trigger),
	.start = start,
	.stop = stop,
	.arm = arm,
};
