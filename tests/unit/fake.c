/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The linker sends the library's pread, pwrite and write here first: see meson.build. */

#include <ftw.h>
#include <limits.h>
#include <stdio.h>

#include "sim.h"
#include "unit.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
ssize_t __real_pwrite64(int fd, const void *data, size_t size, off_t offset);
ssize_t __wrap_pwrite64(int fd, const void *data, size_t size, off_t offset);
ssize_t __real_pread64(int fd, void *data, size_t size, off_t offset);
ssize_t __wrap_pread64(int fd, void *data, size_t size, off_t offset);
ssize_t __real_write(int fd, const void *data, size_t size);
ssize_t __wrap_write(int fd, const void *data, size_t size);
// NOLINTEND(bugprone-reserved-identifier)

static struct fake *current;

struct path {
	char text[PATH_MAX];
};

static struct path path_of(const struct fake *fake, const char *address, const char *file)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/sys/bus/pci/devices/%s%s%s", fake->root, address,
		 file[0] ? "/" : "", file);
	return path;
}

/* The address of the device whose `file` this descriptor is, or "". */
static struct p2p_label owner_of(int fd, const char *file)
{
	struct path path = {};
	ssize_t length =
		readlink(p2p_label("/proc/self/fd/%d", fd).text, path.text, sizeof(path.text) - 1);
	ssize_t start = length - (ssize_t)strlen(file);

	if (!current || start <= 0 || !streq(path.text + start, file))
		return (struct p2p_label){};
	path.text[start] = '\0';
	return p2p_label("%.20s", basename(path.text));
}

ssize_t __wrap_pread64(int fd, void *data, size_t size, off_t offset)
{
	if (owner_of(fd, "/config").text[0])
		current->reads++;
	return __real_pread64(fd, data, size, offset);
}

ssize_t __wrap_pwrite64(int fd, const void *data, size_t size, off_t offset)
{
	struct p2p_label address = owner_of(fd, "/config");
	uint16_t old = 0;

	ck_assert_msg(current && address.text[0] && size == 2,
		      "a write that is not one word of config space");
	if (++current->writes == current->crash_at)
		_exit(0);
	if (current->remove_on_write)
		unlink(path_of(current, STEAL(current->remove_on_write), "").text);
	if (current->refuse_writes) {
		errno = EPERM;
		return -1;
	}
	__real_pread64(fd, &old, size, offset);
	if (current->on_write)
		current->on_write(current, address.text, (unsigned)offset, old,
				  *(const uint16_t *)data);
	return current->ignore_writes ? 2 : __real_pwrite64(fd, data, size, offset);
}

ssize_t __wrap_write(int fd, const void *data, size_t size)
{
	if (current && current->resume_on_pin && size == 3 && memcmp(data, "on\n", 3) == 0) {
		struct p2p_label address = owner_of(fd, "/power/control");

		fake_set_acs(current, address.text,
			     fake_acs(current, address.text) | P2P_ACS_ISOLATE);
	}
	return __real_write(fd, data, size);
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *walk)
{
	return remove(path);
}

static void remove_tree(const struct fake *fake, const char *below)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s%s", fake->root, below);
	nftw(path.text, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void fake_rebuild(struct fake *fake, const char *description)
{
	struct p2p_error err;

	remove_tree(fake, "/sys");
	ck_assert_msg(sim_build(fake->root, description, &err) == 0, "%s", err.text);
}

void fake_restart(struct fake *fake)
{
	struct p2p_error err;

	watch_free(STEAL(fake->watch));
	p2p_pass_free(STEAL(fake->pass));
	p2p_engine_free(STEAL(fake->engine));
	ck_assert_msg(p2p_engine_new(fake->root, CONF_DIR, &fake->engine, &err) == 0 &&
			      p2p_engine_configure(fake->engine, &err) == 0,
		      "%s", err.text);
	p2p_store_load(&fake->engine->store, &fake->engine->state);
}

struct fake *fake_new(const char *description)
{
	struct fake *fake = current = malloc(sizeof(*fake));

	ck_assert_ptr_nonnull(fake);
	*fake = (struct fake){ .now = MINUTE };
	snprintf(fake->root, sizeof(fake->root), "%s/p2pd-unit-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	ck_assert_ptr_nonnull(mkdtemp(fake->root));
	fake_rebuild(fake, description);
	fake_restart(fake);
	return fake;
}

struct fake *fake_workstation(void)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	struct p2p_error err;

	ck_assert_int_eq(p2p_config_file_read(NULL, CONF_DIR "/../tests/sim/workstation.machine",
					      &text, &err),
			 0);
	return fake_new(text.data);
}

void fake_free(struct fake *fake)
{
	current = NULL;
	watch_free(fake->watch);
	p2p_pass_free(fake->pass);
	p2p_engine_free(fake->engine);
	remove_tree(fake, "");
	free(fake);
}

static void reconcile(struct fake *fake, struct p2p_facts *facts, enum p2p_intent intent)
{
	struct p2p_error err;

	p2p_pass_free(STEAL(fake->pass));
	ck_assert_msg(p2p_reconcile(fake->engine, facts, (struct p2p_request){ intent }, fake->now,
				    &fake->pass, &err) == 0,
		      "%s", err.text);

	const struct p2p_inspection *seen = &fake->pass->diagnosis.inspection;
	fake->watch = watch_renew(NULL, &fake->engine->root, seen);
	ck_assert_ptr_nonnull(fake->watch);
}

void fake_pass(struct fake *fake, enum p2p_intent intent)
{
	struct p2p_facts *facts = NULL;
	struct p2p_error err;

	watch_free(STEAL(fake->watch));
	ck_assert_int_eq(p2p_engine_read(fake->engine, &facts, &err), 0);
	reconcile(fake, facts, intent);
}

void fake_timed_pass(struct fake *fake)
{
	struct p2p_facts *facts = NULL;
	struct p2p_error err;

	watch_free(STEAL(fake->watch));
	ck_assert_int_eq(
		p2p_engine_read_without_waking(fake->engine, fake->pass->read_back, &facts, &err),
		0);
	reconcile(fake, facts, P2P_INTENT_MAINTAIN);
}

static void write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	ck_assert_msg(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

void fake_write(struct fake *fake, const char *path, const char *text)
{
	struct path full;

	snprintf(full.text, sizeof(full.text), "%s%s", fake->root, path);
	write_file(full.text, text);
}

void fake_policy(struct fake *fake, const char *yaml)
{
	struct p2p_error err;

	fake_write(fake, "/etc/p2pd/policy.d/50-test.yaml", yaml);
	ck_assert_int_eq(p2p_engine_configure(fake->engine, &err), 0);
}

void fake_set(struct fake *fake, const char *address, const char *file, const char *text)
{
	write_file(path_of(fake, address, file).text, text);
}

bool fake_reads(struct fake *fake, const char *address, const char *file, const char *text)
{
	char found[32];

	return streq(p2p_read_at(AT_FDCWD, path_of(fake, address, file).text, found, sizeof(found)),
		     text);
}

static off_t control_offset(int config)
{
	uint8_t id = 0;

	__real_pread64(config, &id, 1, 0x170);
	return (id == 0x0d ? 0x170 : 0xf24) + 6;
}

uint16_t fake_acs(struct fake *fake, const char *address)
{
	AUTO(closep) int config = open(path_of(fake, address, "config").text, O_RDONLY | O_CLOEXEC);
	uint16_t value = 0;

	ck_assert_int_eq(__real_pread64(config, &value, 2, control_offset(config)), 2);
	return value;
}

void fake_set_acs(struct fake *fake, const char *address, uint16_t value)
{
	AUTO(closep) int config = open(path_of(fake, address, "config").text, O_RDWR | O_CLOEXEC);

	ck_assert_int_eq(__real_pwrite64(config, &value, 2, control_offset(config)), 2);
}

uint16_t fake_poke(struct fake *fake, const char *address, unsigned offset, uint16_t value)
{
	AUTO(closep) int config = open(path_of(fake, address, "config").text, O_RDWR | O_CLOEXEC);
	uint16_t old = 0;

	ck_assert_int_eq(__real_pread64(config, &old, 2, offset), 2);
	ck_assert_int_eq(__real_pwrite64(config, &value, 2, offset), 2);
	return old;
}

void fake_kill(struct fake *fake, const char *address)
{
	char ones[4097] = {};

	memset(ones, 0xff, 4096);
	fake_set(fake, address, "config", ones);
}

const char *fake_state(const struct fake *fake)
{
	return p2p_state_names[fake->pass->diagnosis.report.state];
}

unsigned fake_findings(const struct fake *fake, const char *code)
{
	unsigned count = 0;

	EACH(finding, fake->pass->diagnosis.report.findings)
		count += streq(finding->code, code);
	return count;
}
