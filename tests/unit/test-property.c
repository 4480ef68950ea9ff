/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * Random trees, policies and events, one seed a run. The test keeps its own model of the machine,
 * and judges every write as it happens.
 */

#include "unit.h"

#define SEEDS 150
#define EVENTS 25

struct node {
	struct p2p_label address;
	int parent, top; /* indexes; `top` is the outermost switch above, or the root port itself */
	bool port, endpoint, root, pex, has_gpu;
	bool guest, had_guest, matched, written, meddled;
	uint16_t supported, first;
	uint16_t wanted_mask, wanted; /* what its rule asks for */
	uint64_t held_until;          /* the latest that a hold for a guest may last */
	unsigned control;             /* its offset */
};

static struct world {
	struct p2p_arena arena;
	unsigned random, last_bus;
	LIST(struct node) nodes;
	struct p2p_strings lines;
	bool audit, paused;
} w;

static unsigned roll(unsigned sides)
{
	return (unsigned)rand_r(&w.random) / 16 % sides;
}

static int add_node(int parent, unsigned bus, unsigned slot, unsigned depth, const char *kind,
		    const char *options)
{
	struct node node = { .address = p2p_address_label(P2P_ADDRESS(0, bus, slot << 3)),
			     .parent = parent,
			     .top = (int)w.nodes.count };

	if (parent >= 0 && !w.nodes.items[parent].root)
		node.top = w.nodes.items[parent].top;
	P2P_APPEND(&w.arena, w.nodes, node);
	P2P_APPEND(&w.arena, w.lines,
		   p2p_format(&w.arena, "%*s%s %02x.0 %s", (int)depth, "", kind, slot, options));
	return (int)w.nodes.count - 1;
}

// NOLINTNEXTLINE(misc-no-recursion): a tree, at most six levels deep
static void add_port(int parent, unsigned bus, unsigned slot, unsigned depth, bool pex)
{
	uint16_t supported = roll(2) ? 0x7f : roll(0x80),
		 first = (roll(2) ? 0x1d : roll(0x80)) & supported;
	const char *id = parent < 0 ? "1022:1483" : pex ? "1000:c010" : "10b5:8747";

	first |= roll(4) ? 0 : roll(0x20) << 7;

	int index = add_node(parent, bus, slot, depth, parent < 0 ? "root" : "down",
			     p2p_format(&w.arena, "id=%s acs=%x acs-cap=%x", id, first, supported));
	struct node *port = &w.nodes.items[index];
	port->port = true;
	port->root = parent < 0;
	port->pex = pex;
	port->supported = supported;
	port->first = first;
	port->control = (port->root ? 0x170 : 0xf24) + 6;

	unsigned below = ++w.last_bus, choice = roll(depth < 4 ? 5 : 3);
	if (choice == 1 || choice == 2) {
		int card = add_node(index, below, 0, depth + 1, choice == 1 ? "amd" : "nic", "");

		w.nodes.items[card].endpoint = true;
		for (int up = index; choice == 1 && up >= 0; up = w.nodes.items[up].parent)
			w.nodes.items[up].has_gpu = true;
	} else if (choice > 2) {
		pex = roll(3);

		int up = add_node(index, below, 0, depth + 1, "up", pex ? "" : "id=10b5:8747");
		unsigned inner = ++w.last_bus;
		for (unsigned n = 1 + roll(3); n-- > 0;)
			add_port(up, inner, 8 - 4 * n, depth + 2, pex);
	}
}

static void change_policy(struct fake *m)
{
	static const char *const matches[] = { "switch: pex880xx", "switch: any", "port: root",
					       "id: 10b5:*", "leads-to: gpu" };
	static const char *const wants[] = { "keep", "clear", "no-redirect",
					     "{request-redirect: off, direct-translated: on}" };
	static const uint16_t masks[] = { 0, 0x7f, 0x2c, 0x44 }, values[] = { 0, 0, 0, 0x40 };
	const char *text = "acs:\n";

	EACH(node, w.nodes) {
		node->matched = node->pex;
		node->wanted_mask = 0x7f;
		node->wanted = 0;
	}
	for (unsigned rules = roll(4); rules-- > 0;) {
		unsigned match = roll(ELEMENTS(matches)), want = roll(ELEMENTS(wants));

		text = p2p_format(&w.arena, "%s- {match: {%s}, want: %s}\n", text, matches[match],
				  wants[want]);
		EACH(node, w.nodes) {
			bool holds[] = { node->pex, !node->root, node->root,
					 !node->root && !node->pex, node->has_gpu };

			if (!node->port || !holds[match])
				continue;
			node->matched = want != 0;
			node->wanted_mask = masks[want];
			node->wanted = values[want];
		}
	}
	w.audit = roll(6) == 0;
	fake_write(m, "/etc/p2pd/p2pd.conf", w.audit ? "[Daemon]\nMode=audit" : "");
	fake_policy(m, text);
	ck_assert_msg(!m->engine->config.error.code, "%s", m->engine->config.error.text);
}

static bool is_under_guest(const struct node *port)
{
	EACH(node, w.nodes)
		for (int up = node->guest ? node->parent : -1; up >= 0;
		     up = w.nodes.items[up].parent)
			if (up == port->top)
				return true;
	return false;
}

static void judge_write(struct fake *m, const char *address, unsigned offset, uint16_t old,
			uint16_t new)
{
	struct node *node = NULL;

	EACH(candidate, w.nodes)
		if (streq(candidate->address.text, address))
			node = candidate;
	ck_assert_ptr_nonnull(node);
	ck_assert_msg(node->port && offset == node->control, "%s written at %x", address, offset);
	ck_assert_msg(old != new && !((old ^ new) & ~node->supported), "%s: %04x -> %04x", address,
		      old, new);

	bool isolates = is_under_guest(node) && new == (node->first | (0x1d & node->supported));
	if (is_under_guest(node))
		ck_assert_msg(isolates, "%s weakened under a guest: %04x -> %04x", address, old,
			      new);
	else if (!node->matched || w.audit)
		ck_assert_msg(node->written && (new | 0x1d) == (node->first | 0x1d) &&
				      (new & node->first) == node->first,
			      "%s is not ours to write: %04x -> %04x", address, old, new);
	node->written = true;
	node->meddled = false;
}

static enum p2p_intent happen(struct fake *m)
{
	struct node *node = &w.nodes.items[roll((unsigned)w.nodes.count)];

	m->now += roll(4) * 2 * SECOND;
	switch (roll(8)) {
	case 0:
		change_policy(m);
		break;
	case 1:
		fake_restart(m);
		break;
	case 2:
		return P2P_INTENT_RESTORE;
	case 3:
		return P2P_INTENT_APPLY;
	default:
		if (node->port && node->had_guest && roll(2)) { /* a script opens it */
			fake_set_acs(m, node->address.text,
				     fake_acs(m, node->address.text) & ~0x1d);
		} else if (node->port && node->written) { /* the kernel resumes it */
			fake_set_acs(m, node->address.text,
				     fake_acs(m, node->address.text) | (0x1d & node->supported));
			node->meddled = true;
		} else if (node->endpoint) {
			node->guest = !node->guest;
			fake_set(m, node->address.text, "driver_override",
				 node->guest ? "vfio-pci\n" : "(null)\n");
		}
	}
	return P2P_INTENT_MAINTAIN;
}

static bool is_above_redirection(struct fake *m, const struct node *port)
{
	EACH(node, w.nodes) {
		if (!node->port || !(fake_acs(m, node->address.text) & 0x0c))
			continue;
		for (int up = node->parent; up >= 0; up = w.nodes.items[up].parent)
			if (&w.nodes.items[up] == port)
				return true;
	}
	return false;
}

/* Safety alone would be met by writing nothing. */
static void expect_wanted_state(struct fake *m, struct node *port)
{
	bool under_guest = is_under_guest(port);

	if (port->had_guest && !under_guest)
		port->held_until = m->now + P2P_HOLD_TIME;
	port->had_guest = under_guest;
	if (!port->matched || w.audit || w.paused || under_guest || m->now < port->held_until)
		return;

	uint16_t control = fake_acs(m, port->address.text), mask = port->wanted_mask;
	if (is_above_redirection(m, port) && !(port->wanted & 0x10)) {
		ck_assert_msg(!(port->first & ~control & 0x10), "%s no longer forwards upstream",
			      port->address.text);
		mask &= ~0x10;
	}
	ck_assert_msg(!((control ^ port->wanted) & mask & port->supported),
		      "%s is %04x, and its rule wants %04x", port->address.text, control,
		      port->wanted);
	ck_assert_msg(fake_reads(m, port->address.text, "power/control", "on"), "%s is not pinned",
		      port->address.text);
}

static void pass_and_judge(struct fake *m, enum p2p_intent intent)
{
	fake_pass(m, intent);
	if (intent != P2P_INTENT_MAINTAIN)
		w.paused = intent == P2P_INTENT_RESTORE;
	EACH(node, w.nodes)
		if (node->port)
			expect_wanted_state(m, node);

	unsigned writes = m->writes;
	fake_pass(m, P2P_INTENT_MAINTAIN);
	ck_assert_msg(m->writes == writes, "a second pass wrote");
	EACH(node, w.nodes)
		if (node->port && is_under_guest(node))
			ck_assert_msg(!(0x1d & node->supported & ~fake_acs(m, node->address.text)),
				      "%s left open under a guest", node->address.text);
}

START_TEST(random_machine)
{
	w = (struct world){ .random = (unsigned)_i };
	for (unsigned slot = 1, last = 1 + roll(3); slot <= last; slot++)
		add_port(-1, 0, slot, 0, false);

	AUTO(fake_freep) struct fake *m = fake_new(p2p_join(&w.arena, w.lines, "\n"));
	m->on_write = judge_write;
	change_policy(m);
	for (unsigned event = 0; event < EVENTS; event++)
		pass_and_judge(m, happen(m));

	EACH(node, w.nodes) {
		node->guest = false;
		fake_set(m, node->address.text, "driver_override", "(null)\n");
	}
	pass_and_judge(m, P2P_INTENT_RESTORE);
	m->now += P2P_HOLD_TIME;
	pass_and_judge(m, P2P_INTENT_MAINTAIN);
	EACH(node, w.nodes) {
		if (!node->port)
			continue;
		ck_assert(fake_reads(m, node->address.text, "power/control", "auto"));
		if (!node->meddled)
			ck_assert_uint_eq(fake_acs(m, node->address.text), node->first);
	}
	p2p_arena_done(&w.arena);
}
END_TEST

TCase *property_tests(void)
{
	TCase *tcase = tcase_create("property");

	tcase_add_loop_test(tcase, random_machine, 0, SEEDS);
	return tcase;
}
