/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "private-socket.h"
#include "requests.h"

struct client {
	struct private_socket *server;
	sd_bus *connection;
	struct client *next;
};

static int call_report(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	const struct manager *manager = userdata;
	uint64_t queued = 0;

	/* A client that has not read its last reply gets no other. */
	sd_bus_get_n_queued_write(sd_bus_message_get_bus(call), &queued);
	if (queued)
		return 1;
	return sd_bus_reply_method_return(call, "s", manager->report_json);
}

static int call_apply(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	int r = request_pass(userdata, P2P_INTENT_APPLY, call, error);

	return r < 0 ? r : call_report(call, userdata, error);
}

static int call_restore(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	int r = request_pass(userdata, P2P_INTENT_RESTORE, call, error);

	return r < 0 ? r : call_report(call, userdata, error);
}

static int call_prune(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	int r = request_reload(userdata, error);

	if (r >= 0)
		r = request_pass(userdata, P2P_INTENT_PRUNE, call, error);
	return r < 0 ? r : call_report(call, userdata, error);
}

static int call_reload(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	int r = request_reload(userdata, error);

	return r < 0 ? r : call_report(call, userdata, error);
}

static int call_refresh(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	int r = request_pass(userdata, P2P_INTENT_MAINTAIN, call, error);

	return r < 0 ? r : call_report(call, userdata, error);
}

static const sd_bus_vtable methods[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_METHOD("Report", "", "s", call_report, 0),
	SD_BUS_METHOD("Apply", "as", "s", call_apply, 0),
	SD_BUS_METHOD("Restore", "as", "s", call_restore, 0),
	SD_BUS_METHOD("Reload", "as", "s", call_reload, 0),
	SD_BUS_METHOD("Prune", "as", "s", call_prune, 0),
	SD_BUS_METHOD("Refresh", "as", "s", call_refresh, 0),
	SD_BUS_VTABLE_END,
};

static void client_free(struct client *client)
{
	struct client **link = &client->server->clients;

	while (*link != client)
		link = &(*link)->next;
	*link = client->next;
	sd_bus_close_unref(client->connection);
	free(client);
}

static int on_disconnected(sd_bus_message *message, void *userdata, sd_bus_error *error)
{
	client_free(userdata);
	return 0;
}

static int client_start(struct client *client, int *fd)
{
	struct manager *manager = client->server->manager;
	sd_id128_t id;

	int r = sd_bus_new(&client->connection);
	if (r >= 0)
		r = sd_bus_set_fd(client->connection, *fd, *fd);
	if (r < 0)
		return r;
	*fd = -1; /* the connection owns it now */

	sd_bus *bus = client->connection;
	r = sd_id128_randomize(&id);
	if (r >= 0)
		r = sd_bus_set_server(bus, true, id);
	if (r >= 0)
		r = sd_bus_set_trusted(bus, true); /* the socket's mode admits only root */
	if (r >= 0)
		r = sd_bus_add_object_vtable(bus, NULL, P2P_BUS_PATH, P2P_BUS_PRIVATE, methods,
					     manager);
	if (r >= 0)
		r = sd_bus_match_signal_async(bus, NULL, NULL, NULL, "org.freedesktop.DBus.Local",
					      "Disconnected", on_disconnected, NULL, client);
	if (r >= 0)
		r = sd_bus_start(bus);
	if (r < 0)
		return r;
	return sd_bus_attach_event(bus, manager->event, PRIORITY_PRIVATE_CLIENT);
}

static int on_connection(sd_event_source *source, int listener, uint32_t events, void *userdata)
{
	AUTO(closep) int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct private_socket *server = userdata;
	struct client *client = fd < 0 ? NULL : malloc(sizeof(*client));

	if (!client)
		return 0;
	*client = (struct client){ .server = server, .next = server->clients };
	server->clients = client;
	if (client_start(client, &fd) < 0)
		client_free(client);
	return 0;
}

static int start_listening(struct private_socket *server, int folder)
{
	AUTO(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	/* By descriptor, since a path below --root may be too long for an address. */
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" P2P_PRIVATE_SOCKET,
		 folder);
	unlinkat(folder, P2P_PRIVATE_SOCKET, 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    fchmodat(folder, P2P_PRIVATE_SOCKET, 0600, 0) < 0 || listen(fd, SOMAXCONN) < 0)
		return -errno;

	int r = sd_event_add_io(server->manager->event, &server->listener, fd, EPOLLIN,
				on_connection, server);
	if (r < 0)
		return r;
	fd = -1; /* the source owns it now */
	sd_event_source_set_io_fd_own(server->listener, true);
	return sd_event_source_set_priority(server->listener, PRIORITY_PRIVATE_CLIENT);
}

/* Without the socket p2pctl uses the system bus, so a failure here is not fatal. */
static int ensure_listening(void *userdata, struct p2p_pass *pass, enum cause cause)
{
	struct private_socket *server = userdata;
	const struct p2p_store *store = &server->manager->engine->store;

	if (store->lock < 0 || (server->listener && p2p_has_at(store->folder, P2P_PRIVATE_SOCKET)))
		return 0;
	server->listener = sd_event_source_disable_unref(server->listener);

	int r = start_listening(server, store->folder);
	if (r < 0)
		log_line(&server->manager->log, LOG_DEBUG,
			 "Cannot listen on " P2P_RUN "/" P2P_PRIVATE_SOCKET ": %s", strerror(-r));
	return 0;
}

int private_socket_start(struct private_socket *server, struct manager *manager)
{
	server->manager = manager;
	return manager_listen(manager, (struct listener){ .before_report = ensure_listening,
							  .userdata = server });
}

void private_socket_done(struct private_socket *server)
{
	for (struct client *client = server->clients, *next; client; client = next) {
		next = client->next;
		client_free(client);
	}
	sd_event_source_unref(server->listener);
}
