/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "trial/session.h"
#include "source/attributes.h"

void p2p_run_begin(struct p2p_test_run *run, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	run->activity = p2p_vformat(run->arena, format, args);
	va_end(args);
	run->callbacks.show_progress(run->activity);
}

void p2p_run_show_phase(const char *phase, void *userdata)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const struct p2p_test_run *run = userdata;

	run->callbacks.show_progress(p2p_format(&scratch, "%s: %s", run->activity, phase));
}

void p2p_run_note(struct p2p_test_run *run, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	P2P_APPEND(run->arena, run->notes, p2p_vformat(run->arena, format, args));
	va_end(args);
}

static const char *find_dead_gpu(const struct p2p_test_run *run)
{
	EACH(gpu, run->gpus) {
		AUTO(closep) int folder = p2p_sysfs_open_folder(run->root, (*gpu)->address);
		struct p2p_registers regs = {};

		p2p_sysfs_read_registers(folder, P2P_READ_ACS, &regs);
		if (regs.gone || folder == -ENOENT)
			return p2p_format(
				run->arena,
				"%s no longer responds, so it needs a reset or the machine a reboot",
				(*gpu)->address);
	}
	return NULL;
}

struct p2p_reply p2p_run_await(struct p2p_test_run *run)
{
	struct p2p_reply reply = p2p_helper_await(run->helper);

	if (!run->stopped)
		run->stopped = p2p_helper_cut_short(run->helper);
	if (!run->stopped && reply.result >= P2P_RESULT_ERROR)
		run->stopped = find_dead_gpu(run);
	return reply;
}

struct p2p_reply p2p_run_command(struct p2p_test_run *run, size_t worker, const char *format, ...)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	va_list args;

	if (run->stopped)
		return (struct p2p_reply){ .detail = run->stopped };
	va_start(args, format);
	p2p_helper_send(run->helper, worker, p2p_vformat(&scratch, format, args));
	va_end(args);
	return p2p_run_await(run);
}

bool p2p_run_may_go_on(struct p2p_test_run *run, const char *question)
{
	if (run->force)
		return true;
	if (run->may_go_on == P2P_UNKNOWN) {
		p2p_helper_end_workers(run->helper);
		run->may_go_on = p2p_tristate(run->callbacks.confirm(p2p_format(
			run->arena, "%s\nThat may hang again, or crash this machine. Go on?",
			question)));
	}
	return run->may_go_on == P2P_YES;
}

bool p2p_trial_is_among(const struct p2p_trial *trial, struct p2p_gpus gpus)
{
	return (!trial->from || p2p_gpus_have(gpus, trial->from)) &&
	       (!trial->to || p2p_gpus_have(gpus, trial->to));
}

const char *p2p_gpus_label(struct p2p_arena *arena, struct p2p_gpus gpus)
{
	struct p2p_strings labels = {};

	EACH(gpu, gpus)
		P2P_APPEND(arena, labels, (*gpu)->label);
	return p2p_join(arena, labels, ", ");
}
