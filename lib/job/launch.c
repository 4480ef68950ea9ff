/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "job/launch.h"

const char *const p2p_launcher_names[] = { "sh", "docker", "systemd", NULL };

void p2p_launch_note(struct p2p_launch *launch, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	P2P_APPEND(launch->host->arena, launch->notes,
		   p2p_vformat(launch->host->arena, format, args));
	va_end(args);
}

void p2p_launch_warn(struct p2p_launch *launch, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	p2p_launch_note(launch, "Warning: %s", p2p_vformat(launch->host->arena, format, args));
	va_end(args);
}

bool p2p_launch_has(const struct p2p_launch *launch, const char *address)
{
	EACH(gpu, launch->gpus)
		if (streq((*gpu)->peer->address, address))
			return true;
	return false;
}

const struct p2p_own_setting *p2p_launch_own(const struct p2p_launch *launch, const char *name)
{
	EACH(own, launch->own)
		if (startswith(name, own->name) == strchrnul(name, '='))
			return own;
	return NULL;
}

/* The owner's setting of the same variable to another value, or NULL. */
static const struct p2p_own_setting *find_conflict(const struct p2p_launch *launch,
						   const char *assignment)
{
	const struct p2p_own_setting *own = p2p_launch_own(launch, assignment);

	return own && !streq(own->value, strchr(assignment, '=') + 1) ? own : NULL;
}

void p2p_launch_override_own(struct p2p_launch *launch, const struct p2p_own_setting *own,
			     const char *assignment)
{
	p2p_launch_warn(launch, "%s overrides your %s=%s, from %s.", assignment, own->name,
			own->value, own->place);
}

void p2p_launch_warn_of_override(struct p2p_launch *launch, const char *assignment)
{
	const struct p2p_own_setting *own = find_conflict(launch, assignment);

	if (own)
		p2p_launch_override_own(launch, own, assignment);
}

void p2p_launch_require(struct p2p_launch *launch, const char *assignment, const char *reason)
{
	launch->settings = p2p_environment_with(launch->host->arena, launch->settings, assignment);
	p2p_launch_note(launch, "%s: %s", assignment, reason);
	p2p_launch_warn_of_override(launch, assignment);
}

void p2p_launch_keep_own(struct p2p_launch *launch, const struct p2p_own_setting *own,
			 const char *assignment, const char *reason)
{
	p2p_launch_note(launch, "Your %s=%s, from %s, stays. Without it, this would set %s: %s",
			own->name, own->value, own->place, assignment, reason);
}

void p2p_launch_suggest(struct p2p_launch *launch, const char *assignment, const char *reason)
{
	const struct p2p_own_setting *own = find_conflict(launch, assignment);

	if (own)
		p2p_launch_keep_own(launch, own, assignment, reason);
	else
		p2p_launch_require(launch, assignment, reason);
}

const char *p2p_launch_tested_reason(const struct p2p_launch *launch, const char *assignment)
{
	return p2p_format(launch->host->arena, "'p2pctl test' found it. %s",
			  p2p_job_setting_find(launch->data, assignment)->reason);
}
