/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A timer that never expires, but that the kernel cancels on resume and when the clock is set. */

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "triggers.h"

static int set_timer(int fd)
{
	const time_t far = sizeof(time_t) > 4 ? (time_t)(INT64_MAX >> 1) : INT32_MAX;
	const struct itimerspec never = { .it_value.tv_sec = far };
	int r = timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);

	return r < 0 && errno != ECANCELED ? -errno : 0;
}

static int on_cancelled(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	scheduler_pass_if_resumed(userdata);
	return set_timer(fd);
}

static int start(struct trigger *trigger)
{
	struct scheduler *scheduler = trigger->scheduler;
	int fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);

	if (fd < 0)
		return -errno;

	int r = set_timer(fd);
	if (r >= 0)
		r = sd_event_add_io(scheduler->manager->event, &trigger->source, fd, EPOLLIN,
				    on_cancelled, scheduler);
	if (r < 0) {
		close(fd);
		return r;
	}
	return sd_event_source_set_io_fd_own(trigger->source, true);
}

const struct trigger_type trigger_resume = {
	.name = "resume",
	.size = sizeof(struct trigger),
	.start = start,
};
