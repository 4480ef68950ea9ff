/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "fix/by-hand.h"
#include "cmdline/parameters.h"
#include "cmdline/quote.h"
#include "fix/grub.h"
#include "fix/kernel-cmdline.h"

struct advisor {
	const struct p2p_fix_context *context;
	struct p2p_arena *arena;
	struct p2p_goal goal;
	struct p2p_cmdline running;
	struct p2p_edit edit;

	/* The edit in whole parameters, since tools know nothing of a list's items. */
	struct p2p_strings to_add, to_remove;
};

#define TEXT(...) p2p_format(a->arena, __VA_ARGS__)

static void find_whole_parameters(struct advisor *a)
{
	EACH(parameter, a->running) {
		const char *edited = p2p_edit_parameter(a->arena, &a->edit, parameter);

		if (streq(edited, parameter->text))
			continue;
		P2P_APPEND(a->arena, a->to_remove, parameter->text);
		if (edited)
			P2P_APPEND(a->arena, a->to_add, edited);
	}
	EACH(parameter, a->edit.add)
		P2P_APPEND(a->arena, a->to_add, *parameter);
}

/* One argument that holds them all, after its option; or "". */
static const char *option(const struct advisor *a, const char *name, struct p2p_strings parameters)
{
	return parameters.count
		       ? TEXT(" %s%s", name,
			      p2p_quote_for_shell(a->arena, p2p_join(a->arena, parameters, " ")))
		       : "";
}

/* Repeats the option for each parameter. */
static const char *options(const struct advisor *a, const char *name, struct p2p_strings parameters)
{
	const char *text = "";

	EACH(parameter, parameters)
		text = TEXT("%s%s", text, option(a, name, (struct p2p_strings){ parameter, 1 }));
	return text;
}

static const char *in_prose(const struct advisor *a)
{
	const char *add = p2p_join(a->arena, a->to_add, " "),
		   *remove = p2p_join(a->arena, a->to_remove, " ");

	if (!remove[0])
		return TEXT("add %s", add);
	return add[0] ? TEXT("take out %s and add %s", remove, add) : TEXT("take out %s", remove);
}

/*
 * For a tool that replaces every parameter of the same name: the others of that name must be given
 * too.
 */
static struct p2p_strings with_namesakes(const struct advisor *a)
{
	struct p2p_cmdline added = p2p_cmdline_parse(a->arena, p2p_join(a->arena, a->to_add, " "));
	struct p2p_cmdline line = p2p_cmdline_parse(
		a->arena, p2p_join(a->arena, p2p_edit_apply(a->arena, &a->edit, a->running), " "));
	struct p2p_strings parameters = {}, names = {};

	EACH(new, added) {
		if (p2p_strings_have(names, new->name))
			continue;
		P2P_APPEND(a->arena, names, new->name);
		if (p2p_parameter_is_list(new->name)) {
			struct p2p_strings items = p2p_cmdline_items(a->arena, line, new->name);

			P2P_APPEND(a->arena, parameters,
				   TEXT("%s=%s", new->name, p2p_join(a->arena, items, ",")));
			continue;
		}
		EACH(parameter, line)
			if (!parameter->for_init && streq(parameter->name, new->name))
				P2P_APPEND(a->arena, parameters, parameter->text);
	}
	return parameters;
}

static const char *semicolon_caveat(const struct advisor *a)
{
	if (!strchr(p2p_join(a->arena, a->to_add, " "), ';'))
		return "";
	return "\nGRUB may cut the line short at the ;. If 'p2pctl check' says so after the reboot, write it as \\; instead.";
}

/* The drop-in of a fix is read last, and would take the parameter out again. */
static const char *undo_first(const struct advisor *a)
{
	EACH(fixed, a->context->fixed)
		if (fixed->removed && p2p_strings_have(a->to_add, fixed->text))
			return TEXT(
				"First run 'sudo p2pctl fix --undo', since a fix takes %s out. ",
				fixed->text);
	return "";
}

static const char *for_grub(const struct advisor *a, const char *update)
{
	const struct p2p_root *root = a->context->root;
	bool has_drop_ins = root && p2p_root_has(root, "/etc/default/grub.d");
	const char *removal = "", *addition = "";

	if (a->to_remove.count)
		removal = TEXT(
			"Take %s out of GRUB_CMDLINE_LINUX and GRUB_CMDLINE_LINUX_DEFAULT, in /etc/default/grub and /etc/default/grub.d. ",
			p2p_join(a->arena, a->to_remove, " "));
	if (a->to_add.count)
		addition = TEXT(
			"\n  printf '\\n%%s\\n' %s | sudo tee -a %s",
			p2p_quote_for_shell(a->arena, p2p_grub_addition(a->arena, a->to_add)),
			has_drop_ins ? "/etc/default/grub.d/zz-local.cfg" : "/etc/default/grub");
	return TEXT("%s%sRun:%s\n  sudo %s", undo_first(a), removal, addition, update);
}

/* The new text is made from the file, never from the running line, which may differ from it. */
static const char *for_kernel_cmdline(const struct advisor *a, const char *update)
{
	const char *text = NULL;
	struct p2p_error err;

	if (a->context->root)
		p2p_fix_read_file(a->context, P2P_KERNEL_CMDLINE, &text, &err);
	const char *first = TEXT("%.*s", (int)strcspn(text ?: "", "\r\n"), text ?: "");
	const char *line = p2p_kernel_cmdline_edit(a->arena, first, a->goal);
	bool is_one_line = text && strcspn(text, "\n") + 1 >= strlen(text);
	bool has_parameters = p2p_cmdline_parse(a->arena, first).count;
	bool is_printable = streq(p2p_import(a->arena, line), line);

	if (!is_one_line || !has_parameters || !is_printable)
		return TEXT("In " P2P_KERNEL_CMDLINE
			    ", which must hold the whole line, %s. Then run:\n  sudo %s",
			    in_prose(a), update);
	return TEXT("Run:\n  printf '%%s\\n' %s | sudo tee " P2P_KERNEL_CMDLINE "\n  sudo %s",
		    p2p_quote_for_shell(a->arena, line), update);
}

static const char *for_systemd_boot(const struct advisor *a)
{
	return TEXT(
		"In the 'options' line of your entry in /boot/loader/entries or /boot/efi/loader/entries, %s. If " P2P_KERNEL_CMDLINE
		" exists, do the same there, since new kernels get their line from it.",
		in_prose(a));
}

static const char *for_nixos(const struct advisor *a)
{
	const char *list = "";

	EACH(parameter, a->to_add)
		list = TEXT("%s\"%s\" ", list, p2p_escape_for_shell(a->arena, *parameter));
	return TEXT(
		"In configuration.nix, %s:\n  boot.kernelParams = [ %s];\nThen run:\n  sudo nixos-rebuild boot",
		in_prose(a), list);
}

static bool repeats_a_name(const struct advisor *a, struct p2p_strings parameters)
{
	struct p2p_cmdline line = p2p_cmdline_parse(a->arena, p2p_join(a->arena, parameters, " "));

	for (size_t i = 1; i < line.count; i++)
		if (streq(line.items[i].name, line.items[i - 1].name))
			return true;
	return false;
}

static const char *for_suse(const struct advisor *a)
{
	struct p2p_strings parameters = with_namesakes(a);
	const char *text = "Run:";

	/* pbl keeps one parameter of each name. */
	if (repeats_a_name(a, parameters))
		return TEXT("In YaST's boot loader settings, under Kernel Parameters, %s.%s",
			    in_prose(a), semicolon_caveat(a));
	EACH(parameter, a->to_remove)
		text = TEXT("%s\n  sudo pbl --del-option %s", text,
			    p2p_quote_for_shell(a->arena, *parameter));
	EACH(parameter, parameters)
		text = TEXT("%s\n  sudo pbl --add-option %s", text,
			    p2p_quote_for_shell(a->arena, *parameter));
	return TEXT("%s\n  sudo pbl --config%s", text, semicolon_caveat(a));
}

const char *p2p_loader_instructions(const struct p2p_fix_context *context, struct p2p_goal goal)
{
	struct advisor advisor = { context, context->arena, goal }, *a = &advisor;
	struct p2p_error err;

	a->running = p2p_cmdline_parse(a->arena, context->host->cmdline);
	a->edit = p2p_edit_make(a->arena, a->running, goal);
	find_whole_parameters(a);
	if (p2p_edit_check_length(a->arena, &a->edit, a->running, 0, &err) < 0)
		return TEXT(
			"First make room: %s. Take out what you do not need, or narrow the policy to fewer ports.",
			err.text);

	switch (context->host->loader) {
	case P2P_LOADER_GRUB:
		return for_grub(a, "update-grub");
	case P2P_LOADER_OTHER_GRUB:
		return for_grub(a, "grub-mkconfig -o /boot/grub/grub.cfg");
	case P2P_LOADER_PROXMOX_GRUB:
		return for_grub(a, "proxmox-boot-tool refresh");
	case P2P_LOADER_PROXMOX_SYSTEMD_BOOT:
		return for_kernel_cmdline(a, "proxmox-boot-tool refresh");
	case P2P_LOADER_SYSTEMD_BOOT:
	case P2P_LOADER_ARCH_SYSTEMD_BOOT:
		return for_systemd_boot(a);
	case P2P_LOADER_GRUBBY:
		return TEXT("Run:\n  sudo grubby --update-kernel=ALL%s%s%s",
			    option(a, "--remove-args=", a->to_remove),
			    option(a, "--args=", with_namesakes(a)), semicolon_caveat(a));
	case P2P_LOADER_SUSE:
		return for_suse(a);
	case P2P_LOADER_KERNELSTUB:
		return TEXT(
			"Run:\n  sudo kernelstub%s%s%s",
			option(a, "--delete-options ", a->to_remove),
			option(a, "--add-options ", a->to_add),
			a->to_remove.count
				? "\nDeleting shuffles the other parameters. Check their order with 'sudo kernelstub --print-config'."
				: "");
	case P2P_LOADER_OSTREE:
		return TEXT("Run:\n  sudo rpm-ostree kargs%s%s%s",
			    options(a, "--delete=", a->to_remove),
			    options(a, "--append=", a->to_add), semicolon_caveat(a));
	case P2P_LOADER_NIXOS:
		return for_nixos(a);
	case P2P_LOADER_UKI:
		return TEXT(
			"The line is inside a unified kernel image, which must be built again, and under Secure Boot signed with your key. %s\nOn Arch, run 'sudo mkinitcpio -P' instead.",
			for_kernel_cmdline(
				a,
				"kernel-install add \"$(uname -r)\" \"/boot/vmlinuz-$(uname -r)\""));
	default:
		return TEXT(
			"In your boot loader's settings, %s, and leave every other parameter as it is. With GRUB that is GRUB_CMDLINE_LINUX_DEFAULT in /etc/default/grub, with \\; for each ;, and then update-grub. With systemd-boot it is the entry's 'options', and " P2P_KERNEL_CMDLINE
			".",
			in_prose(a));
	}
}
