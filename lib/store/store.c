/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <sys/stat.h>

#include "store/record.h"
#include "store/store.h"

#define STATUS_FILE "status.json"
#define METRICS_FILE "metrics.prom"
#define PAUSE_FILE "paused"
#define PAUSED_DEVICES_FILE "paused-devices.json"
#define SAVED_FILE "saved" /* says that there has been a state file in this boot */
#define MAX_BYTES (256 * MIB)
#define CREATE (O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)

/* The paused devices are kept apart from state.json, so that they outlive damage to that file. */
static const struct p2p_field place_fields[] = {
	P2P_FIELD("address", struct p2p_place, address),
	P2P_FIELD("path", struct p2p_place, path),
	{},
};
static const struct p2p_field pause_fields[] = {
	P2P_LIST_FIELD("devices", struct p2p_pause, devices, place_fields),
	{},
};
static const struct p2p_record_format pause_format = { "p2pd-paused-devices", 1, pause_fields };

static int store_fail(const struct p2p_store *store, struct p2p_error *err, int code,
		      const char *name)
{
	return p2p_fail(err, code, "%s" P2P_RUN "/%s: %s", store->root->path, name,
			strerror(-code));
}

static void fd_replace(int *fd, int new)
{
	closep(fd);
	*fd = new;
}

void p2p_store_init(struct p2p_store *store, const struct p2p_root *root)
{
	*store = (struct p2p_store){ .root = root, .folder = -1, .lock = -1, .status = -1 };
}

void p2p_store_done(struct p2p_store *store)
{
	fd_replace(&store->status, -1);
	fd_replace(&store->lock, -1);
	fd_replace(&store->folder, -1);
	free(STEAL(store->saved));
	p2p_arena_done(&store->pause_arena);
}

static int open_folder(const struct p2p_root *root)
{
	int folder = p2p_root_open(root, P2P_RUN, O_PATH | O_DIRECTORY);

	return folder == -ENOENT ? p2p_root_make_folder(root, P2P_RUN) : folder;
}

static bool lock_is_in_place(const struct p2p_store *store)
{
	struct stat held, named;

	return fstat(store->lock, &held) == 0 && fstatat(store->folder, "lock", &named, 0) == 0 &&
	       held.st_ino == named.st_ino && held.st_dev == named.st_dev;
}

static bool state_is_in_place(const struct p2p_store *store)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};

	return p2p_root_read_all(store->root, P2P_STATE_PATH, MAX_BYTES, &text) == 0 &&
	       streq(p2p_text_trim(text.data), store->saved);
}

/* Returns the new file. Holding it open is what tells a running daemon's report from a dead one's.
 */
static int replace_file(struct p2p_store *store, const char *name, const char *text,
			struct p2p_error *err)
{
	int fd = store->lock < 0 ? -ENOLCK : p2p_file_publish(store->folder, name, text);

	return fd < 0 ? store_fail(store, err, fd, name) : fd;
}

static int remove_file(const struct p2p_store *store, const char *name, struct p2p_error *err)
{
	if (unlinkat(store->folder, name, 0) == 0)
		return 0;

	int r = -errno;
	return p2p_has_at(store->folder, name) ? store_fail(store, err, r, name) : 0;
}

static int save_paused_devices(struct p2p_store *store, struct p2p_error *err)
{
	if (!store->pause.devices.count)
		return remove_file(store, PAUSED_DEVICES_FILE, err);

	bool failed = false;
	AUTO(json_object_putp)
	json_object *document = p2p_record_write(&pause_format, &store->pause, &failed).node;
	const char *text = failed ? NULL : p2p_json_text(document, false);
	if (!text)
		return p2p_fail_memory(err);

	AUTO(closep) int fd = replace_file(store, PAUSED_DEVICES_FILE, text, err);
	return MIN(fd, 0);
}

static int save_pause_of_all(const struct p2p_store *store, struct p2p_error *err)
{
	if (!store->pause.all)
		return remove_file(store, PAUSE_FILE, err);

	AUTO(closep) int fd = openat(store->folder, PAUSE_FILE, O_RDONLY | CREATE, 0644);
	return fd < 0 ? store_fail(store, err, -errno, PAUSE_FILE) : 0;
}

static int save_pause(struct p2p_store *store, struct p2p_error *err)
{
	int r = save_pause_of_all(store, err);

	if (r == 0)
		r = save_paused_devices(store, err);
	store->pause_unsaved = r < 0;
	return r;
}

static bool pause_is_in_place(const struct p2p_store *store)
{
	if (store->pause.all && !p2p_has_at(store->folder, PAUSE_FILE))
		return false;
	if (store->pause.devices.count && !p2p_has_at(store->folder, PAUSED_DEVICES_FILE))
		return false;
	return !store->pause_unsaved;
}

int p2p_store_pause(struct p2p_store *store, struct p2p_pause pause, struct p2p_error *err)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_places devices = {};

	EACH(place, pause.devices)
		P2P_APPEND(&arena, devices, p2p_place_copy(&arena, *place));
	if (arena.failed)
		return p2p_fail_memory(err);
	p2p_arena_done(&store->pause_arena);
	store->pause_arena.blocks = STEAL(arena.blocks);
	store->pause = (struct p2p_pause){ pause.all, devices };
	return save_pause(store, err);
}

static int take_lock(struct p2p_store *store, struct p2p_error *err)
{
	fd_replace(&store->folder, open_folder(store->root));
	if (store->folder < 0)
		return store_fail(store, err, store->folder, "");
	if (store->saved && !state_is_in_place(store))
		free(STEAL(store->saved));
	if (store->lock >= 0 && lock_is_in_place(store))
		return 0;

	/* Whoever can open the file can hold the lock, so only root may. */
	fd_replace(&store->lock, openat(store->folder, "lock", O_RDONLY | CREATE, 0600));
	if (store->lock < 0)
		return store_fail(store, err, -errno, "lock");
	if (p2p_file_lock(store->lock, 0) < 0) {
		fd_replace(&store->lock, -1);
		return p2p_fail(err, -EBUSY, "%s" P2P_RUN "/lock is held by another p2pd or p2pctl",
				store->root->path);
	}
	return 0;
}

int p2p_store_lock(struct p2p_store *store, struct p2p_error *err)
{
	int r = take_lock(store, err);

	if (r < 0 || pause_is_in_place(store))
		return r;
	return save_pause(store, err);
}

static bool places_are_valid(struct p2p_places places)
{
	p2p_address address;

	EACH(place, places)
		if (!place->address || !place->path || !p2p_address_parse(place->address, &address))
			return false;
	return places.count > 0;
}

static void load_pause(struct p2p_store *store)
{
	const char *path = P2P_RUN "/" PAUSED_DEVICES_FILE;
	struct p2p_error err;

	store->pause =
		(struct p2p_pause){ .all = p2p_root_has(store->root, P2P_RUN "/" PAUSE_FILE) };
	if (!p2p_root_has(store->root, path))
		return;
	/* If the list is damaged, any switch may have been on it. */
	if (p2p_record_load(&pause_format, store->root, path, &store->pause, &store->pause_arena,
			    &err) < 0 ||
	    !places_are_valid(store->pause.devices))
		store->pause = (struct p2p_pause){ .all = true };
}

bool p2p_store_has_state(const struct p2p_root *root)
{
	return p2p_root_has(root, P2P_STATE_PATH) || p2p_root_has(root, P2P_RUN "/" STATUS_FILE) ||
	       p2p_root_has(root, P2P_RUN "/" SAVED_FILE);
}

void p2p_store_load(struct p2p_store *store, struct p2p_state *state)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	struct p2p_error err;
	int r = p2p_root_read_all(store->root, P2P_STATE_PATH, MAX_BYTES, &text);

	load_pause(store);
	p2p_state_done(state);
	if (r == -ENOTDIR || r == -EACCES || (r == -ENOENT && !p2p_store_has_state(store->root)))
		return;
	if (r == 0 && p2p_state_parse(state, text.data, &err) == 0) {
		free(store->saved);
		store->saved = strdup(p2p_text_trim(text.data));
		return;
	}
	p2p_state_done(state);
	state->ledger.lost = true;
}

int p2p_store_save(struct p2p_store *store, struct p2p_state *state, struct p2p_error *err)
{
	AUTO(json_object_putp) json_object *document = p2p_state_to_json(state);
	const char *text = document ? p2p_json_text(document, false) : NULL;

	if (!text)
		return p2p_fail_memory(err);
	if (!streq(text, store->saved)) {
		AUTO(closep) int fd = replace_file(store, P2P_STATE_FILE, text, err);

		if (fd < 0)
			return fd;
		fd_replace(&fd, openat(store->folder, SAVED_FILE, O_RDONLY | CREATE, 0644));
		free(store->saved);
		store->saved = strdup(text);
	}
	EACH(row, state->ledger.entries.rows) {
		struct p2p_ledger_entry *entry = *row;

		entry->durable = true;
	}
	return 0;
}

int p2p_store_publish(struct p2p_store *store, const char *report, const char *metrics,
		      struct p2p_error *err)
{
	AUTO(closep) int fd = replace_file(store, METRICS_FILE, metrics, err);

	int status = fd;

	if (fd >= 0)
		status = replace_file(store, STATUS_FILE, report, err);
	fd_replace(&store->status, status);
	if (store->status >= 0)
		return 0;
	if (store->lock >= 0) {
		unlinkat(store->folder, STATUS_FILE, 0);
		unlinkat(store->folder, METRICS_FILE, 0);
	}
	return store->status;
}

void p2p_store_forget(struct p2p_store *store)
{
	/* The marks go before the state file, or it would count as lost. The pause goes last. */
	static const char *const names[] = { METRICS_FILE, STATUS_FILE, SAVED_FILE, P2P_STATE_FILE,
					     PAUSE_FILE };

	for (size_t i = 0; store->lock >= 0 && i < ELEMENTS(names); i++)
		unlinkat(store->folder, names[i], 0);
}

int p2p_store_read_report(const struct p2p_root *root, struct p2p_buffer *ret)
{
	/* The file may be replaced, and so unlocked, just after we open it. */
	for (int attempt = 0; attempt < 3; attempt++) {
		AUTO(closep) int fd = p2p_root_open(root, P2P_RUN "/" STATUS_FILE, O_RDONLY);

		if (fd >= 0 && p2p_file_is_live(fd))
			return p2p_read_all(fd, MAX_BYTES, ret);
	}
	return -ESRCH;
}
