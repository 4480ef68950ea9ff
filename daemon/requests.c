/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "requests.h"

static int check_may_apply(const struct p2p_config *config, sd_bus_error *error)
{
	if (config->frozen)
		return sd_bus_error_set(error, P2P_BUS_ERROR_POLICY, config->error.text);
	if (config->settings.audit)
		return sd_bus_error_set(error, P2P_BUS_ERROR_AUDIT, P2P_AUDIT_REFUSAL);
	return 0;
}

int request_pass(struct manager *manager, enum p2p_intent intent, sd_bus_message *call,
		 sd_bus_error *error)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_request request = { .intent = intent };
	struct p2p_error err;
	const char *name;

	if (sd_bus_message_enter_container(call, 'a', "s") > 0)
		while (sd_bus_message_read(call, "s", &name) > 0)
			P2P_APPEND(&arena, request.devices, name);
	if (arena.failed)
		return -ENOMEM;

	/* An empty list must not pass for the whole machine. */
	if (strstr(sd_bus_message_get_member(call), "Devices") && !request.devices.count)
		return sd_bus_error_set(error, P2P_BUS_ERROR_DEVICE, "no device was named");

	int refusal =
		intent == P2P_INTENT_APPLY ? check_may_apply(&manager->engine->config, error) : 0;
	/* A refused request opens nothing, but still ends the pauses of guests that have gone. */
	if (refusal < 0 && !request.devices.count)
		return refusal;

	int r = manager_request(manager, request, &err);
	if (refusal < 0)
		return refusal;
	if (r == -ENODEV)
		return sd_bus_error_set(error, P2P_BUS_ERROR_DEVICE, err.text);
	return r;
}

int request_reload(struct manager *manager, sd_bus_error *error)
{
	const struct p2p_config *config = &manager->engine->config;

	int r = manager_reload(manager);
	if (r < 0)
		return r;
	if (config->error.code)
		return sd_bus_error_set(error, P2P_BUS_ERROR_POLICY, config->error.text);
	return 0;
}
