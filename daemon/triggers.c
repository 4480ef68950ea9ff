/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What calls for a pass: device events, waking from sleep, the poll, and time itself. */

#include <libudev.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include "daemon.h"
#include "source/attributes.h"

/* A burst is one pass: it comes when events pause, or after the longer time if they never do. */
#define BURST_QUIET (30 * MSEC)
#define BURST_MAX (500 * MSEC)

struct triggers {
	struct udev_monitor *monitor;
	sd_event_source *uevents, *clock, *poll, *timer;
	uint64_t burst_began; /* 0 if no event is waiting */
	uint64_t slept;
	struct timespec devices_changed;
};

static void arm(sd_event_source *timer, uint64_t time)
{
	sd_event_source_set_time(timer, time);
	sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

static void note_event(struct triggers *t)
{
	uint64_t now = p2p_now();

	t->burst_began = t->burst_began ?: now;
	arm(t->timer, MIN(now + BURST_QUIET, t->burst_began + BURST_MAX));
}

/* Which device it was does not matter, since a pass reads them all. So lost events cost nothing. */
static void drain_events(struct triggers *t)
{
	for (int n = 0; t->monitor && n < 256; n++) {
		errno = 0;

		struct udev_device *device = udev_monitor_receive_device(t->monitor);
		if (!device && errno != ENOBUFS)
			return;
		udev_device_unref(device);
		note_event(t);
	}
}

static int on_uevent(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	drain_events(((struct daemon *)userdata)->triggers);
	return 0;
}

/* CLOCK_BOOTTIME counts sleep, and CLOCK_MONOTONIC does not. */
static bool has_slept(struct triggers *t)
{
	struct timespec awake;

	clock_gettime(CLOCK_MONOTONIC, &awake);

	uint64_t slept =
		p2p_now() - ((uint64_t)awake.tv_sec * SECOND + (uint64_t)awake.tv_nsec / 1000);
	bool grew = slept > t->slept + 100 * MSEC;
	t->slept = slept;
	return grew;
}

/* A timer that never expires, but that the kernel cancels on resume and when the clock is set. */
static int arm_clock(int fd)
{
	const time_t far = sizeof(time_t) > 4 ? (time_t)(INT64_MAX >> 1) : INT32_MAX;
	const struct itimerspec never = { .it_value.tv_sec = far };
	int r = timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);

	return r < 0 && errno != ECANCELED ? -errno : 0;
}

static int on_clock(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	struct daemon *d = userdata;

	if (has_slept(d->triggers))
		daemon_pass(d, TRIGGER_RESUME, P2P_INTENT_MAINTAIN);
	return arm_clock(fd);
}

/* A new port is written once it is bound or its wait is over. Both follow from its event. */
static bool port_is_waiting(const struct daemon *d)
{
	EACH(step, d->pass->inspection.plan)
		if (step->waiting)
			return true;
	return false;
}

static int on_timer(sd_event_source *source, uint64_t time, void *userdata)
{
	struct daemon *d = userdata;
	struct triggers *t = d->triggers;
	enum trigger trigger = t->burst_began || port_is_waiting(d) ? TRIGGER_UDEV : TRIGGER_POLL;

	t->burst_began = 0;
	daemon_pass(d, has_slept(t) ? TRIGGER_RESUME : trigger, P2P_INTENT_MAINTAIN);
	return 0;
}

/* A tree of plain files sends no events, but its folder's time shows devices come and go. */
static bool fake_devices_changed(struct daemon *d)
{
	if (d->triggers->monitor)
		return false;

	AUTO(closep) int fd = p2p_root_open(&d->engine->root, P2P_SYSFS_DEVICES, O_PATH);
	struct timespec *known = &d->triggers->devices_changed;
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 ||
	    (st.st_mtim.tv_sec == known->tv_sec && st.st_mtim.tv_nsec == known->tv_nsec))
		return false;
	*known = st.st_mtim;
	return true;
}

static void poll_once(struct daemon *d, uint64_t time)
{
	struct triggers *t = d->triggers;

	if (fake_devices_changed(d))
		note_event(t);
	if (t->burst_began || !p2p_watch_changed(d->watch))
		return;
	/* If an event is behind the change, the pass is that event's. */
	drain_events(t);
	if (!t->burst_began)
		on_timer(t->timer, time, d);
}

static int on_poll(sd_event_source *source, uint64_t time, void *userdata)
{
	struct daemon *d = userdata;
	uint64_t interval = d->engine->settings.poll_interval, began = p2p_now();

	poll_once(d, time);

	/* Rest as long as that took, or a fight over a port could starve the bus. */
	uint64_t now = p2p_now();
	arm(source, MAX(time + interval, now + MIN(now - began, SECOND)));
	return 0;
}

void triggers_rearm(struct daemon *d)
{
	const struct p2p_settings *settings = &d->engine->settings;
	struct triggers *t = d->triggers;
	uint64_t now = p2p_now(), next_poll = UINT64_MAX;

	if (!t->burst_began)
		arm(t->timer, MIN(d->pass->due, now + settings->recheck_interval));
	sd_event_source_get_time(t->poll, &next_poll);
	arm(t->poll, MIN(next_poll, now + settings->poll_interval));
}

/*
 * The kernel's events, not udevd's copies of them: p2pd starts before udevd, and must not wait
 * while that loads a GPU's driver.
 */
static int watch_uevents(struct daemon *d)
{
	struct triggers *t = d->triggers;

	t->monitor = udev_monitor_new_from_netlink(NULL, "kernel");
	if (!t->monitor)
		return -errno;

	int r = udev_monitor_filter_add_match_subsystem_devtype(t->monitor, "pci", NULL);
	if (r >= 0)
		r = udev_monitor_enable_receiving(t->monitor);
	return r < 0 ? r
		     : sd_event_add_io(d->event, &t->uevents, udev_monitor_get_fd(t->monitor),
				       EPOLLIN, on_uevent, d);
}

static int watch_clock(struct daemon *d)
{
	int fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
	int r = fd < 0 ? -errno : arm_clock(fd);

	if (r >= 0)
		r = sd_event_add_io(d->event, &d->triggers->clock, fd, EPOLLIN, on_clock, d);
	if (r < 0)
		closep(&fd);
	return r < 0 ? r : sd_event_source_set_io_fd_own(d->triggers->clock, true);
}

int triggers_start(struct daemon *d)
{
	struct triggers *t = d->triggers = calloc(1, sizeof(*t));

	if (!t)
		return -ENOMEM;

	int r = d->engine->root.path[0] ? 0 : watch_uevents(d);
	if (r >= 0)
		r = watch_clock(d);
	if (r >= 0)
		r = sd_event_add_time(d->event, &t->poll, CLOCK_BOOTTIME, UINT64_MAX, MSEC, on_poll,
				      d);
	if (r >= 0)
		r = sd_event_add_time(d->event, &t->timer, CLOCK_BOOTTIME, UINT64_MAX, MSEC,
				      on_timer, d);
	has_slept(t);
	fake_devices_changed(d);
	return r;
}

void triggers_free(struct triggers *t)
{
	if (!t)
		return;
	sd_event_source_unref(t->uevents);
	sd_event_source_unref(t->clock);
	sd_event_source_unref(t->poll);
	sd_event_source_unref(t->timer);
	udev_monitor_unref(t->monitor);
	free(t);
}

/*
 * sd_event_loop(), but with the wait in our hands. Every signal that we take is blocked, so EINTR
 * means that the process was frozen or stopped. That shows each kind of system sleep, whoever
 * asked for it, even those in which the clocks keep running.
 */
int triggers_run_loop(struct daemon *d)
{
	struct epoll_event event;
	int code = 0;

	while (sd_event_get_state(d->event) != SD_EVENT_FINISHED) {
		int r = sd_event_prepare(d->event);
		bool thawed = r == 0 && epoll_wait(sd_event_get_fd(d->event), &event, 1, -1) < 0 &&
			      errno == EINTR;

		if (thawed) {
			has_slept(d->triggers);
			daemon_pass(d, TRIGGER_RESUME, P2P_INTENT_MAINTAIN);
		}
		if (r == 0)
			r = sd_event_wait(d->event, 0);
		if (r > 0)
			r = sd_event_dispatch(d->event);
		if (r < 0)
			return r;
	}
	sd_event_get_exit_code(d->event, &code);
	return code;
}
