/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "requests.h"

int request_pass(struct manager *manager, enum p2p_intent intent, sd_bus_message *call,
		 sd_bus_error *error)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_request request = { .intent = intent };
	struct p2p_error err, refusal;
	const char *name;

	if (sd_bus_message_enter_container(call, 'a', "s") > 0)
		while (sd_bus_message_read(call, "s", &name) > 0)
			P2P_APPEND(&arena, request.devices, name);
	if (arena.failed)
		return -ENOMEM;

	/* An empty list must not pass for the whole machine. */
	if (strstr(sd_bus_message_get_member(call), "Devices") && !request.devices.count)
		return sd_bus_error_set(error, P2P_BUS_ERROR_DEVICE, "no device was named");

	bool is_refused = p2p_intent_check(&manager->engine->config, intent, &refusal) < 0;
	int r = 0;

	if (!is_refused || request.devices.count)
		r = manager_request(manager, request, &err);
	if (is_refused)
		return sd_bus_error_set(
			error, refusal.code == -EROFS ? P2P_BUS_ERROR_AUDIT : P2P_BUS_ERROR_POLICY,
			refusal.text);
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
