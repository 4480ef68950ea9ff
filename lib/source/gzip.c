/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include "source/gzip.h"

#define too_large(err) p2p_fail(err, -EFBIG, "larger than the limit of 256 MiB, unpacked")

DEFINE_AUTO(gzFile, gzclose)

/* zlib passes a file that is not gzipped through as it is. */
static int unpack(gzFile file, struct p2p_buffer *text, struct p2p_error *err)
{
	size_t capacity = 0;
	int length, code;

	gzbuffer(file, 1 << 17);
	do {
		if (text->size == capacity) {
			capacity = MIN(MAX(4 * capacity, 2 * MIB), P2P_FILE_MAX_BYTES + 1);

			char *grown = realloc(text->data, capacity + 1);
			if (!grown)
				return p2p_fail_memory(err);
			text->data = grown;
		}
		length = gzread(file, text->data + text->size, (unsigned)(capacity - text->size));
		text->size += (size_t)MAX(length, 0);
		if (text->size > P2P_FILE_MAX_BYTES)
			return too_large(err);
	} while (length > 0);
	text->data[text->size] = '\0';

	int cause = errno;
	gzerror(file, &code);
	if (code == Z_ERRNO)
		return p2p_fail(err, -cause, "%s", strerror(cause));
	if (code != Z_OK && code != Z_BUF_ERROR)
		return p2p_fail(err, -EINVAL, "the gzip data is damaged");
	return code == Z_BUF_ERROR;
}

static int refuse_other_compression(const char *data, struct p2p_error *err)
{
	static const struct {
		const char *magic, *program;
	} compressors[] = {
		{ "\3757zXZ", "xz" },
		{ "\x28\xb5\x2f\xfd", "zstd" },
		{ "BZh91AY", "bzip2" },
	};

	for (size_t i = 0; i < ELEMENTS(compressors); i++)
		if (startswith(data, compressors[i].magic))
			return p2p_fail(
				err, -EINVAL,
				"this is compressed with %s; send it plain or gzipped, or use '%s -dc FILE | p2pctl check --from -'",
				compressors[i].program, compressors[i].program);
	return 0;
}

int p2p_gzip_read(const char *path, struct p2p_buffer *ret, struct p2p_error *err)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	int fd = streq(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	struct stat st;

	if (fd < 0)
		return p2p_fail(err, -errno, "%m");

	AUTO(gzclosep) gzFile file = gzdopen(fd, "r");
	if (!file) {
		close(fd);
		return p2p_fail_memory(err);
	}
	if (fstat(fd, &st) == 0 && st.st_size > (off_t)P2P_FILE_MAX_BYTES)
		return too_large(err);

	int r = unpack(file, &text, err);
	if (r < 0)
		return r;
	if (refuse_other_compression(text.data, err) < 0)
		return -EINVAL;
	*ret = (struct p2p_buffer){ STEAL(text.data), text.size };
	return r;
}
