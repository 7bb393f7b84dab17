/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a mapped file for a walk, from the page cache if at all possible. */
#ifndef _KERNEL_UNWIND_FILE_H
#define _KERNEL_UNWIND_FILE_H

#include "mapping.h"

/**
 * struct unwind_file - a run of reads from one file
 * @reader: The walk on whose behalf the file is read.
 * @file: The file.  The caller holds the reference.
 * @folio: The folio of the last read, held until unwind_file_done().  NULL at first.
 * @window: The bytes of @folio.
 * @window_pos: Where @window is in @file.
 * @window_size: How many bytes of @window are within @file.  0 if there is no @folio.
 * @image: If not NULL, the contents are here in kernel memory, and there is no @file.
 * @image_size: The size of @image.
 */
struct unwind_file {
	struct unwind_reader	*reader;
	struct file		*file;
	struct folio		*folio;
	const void		*window;
	u64			window_pos;
	size_t			window_size;
	const void		*image;
	size_t			image_size;
};

struct folio *unwind_get_folio(struct unwind_reader *reader, struct address_space *pages,
			       unsigned long index);
void unwind_put_folio(struct unwind_reader *reader, struct folio *folio);
void unwind_file_init(struct unwind_file *file, struct unwind_reader *reader,
		      const struct unwind_mapping *mapping);
int unwind_file_read(struct unwind_file *file, void *dst, u64 pos, size_t len);
void unwind_file_done(struct unwind_file *file);
int unwind_mapping_read(struct unwind_reader *reader, const struct unwind_mapping *mapping,
			void *dst, unsigned long addr, size_t len);
void unwind_get_table_mapping(struct vm_area_struct *vma, struct unwind_mapping *mapping);
int unwind_read_mapped_table(struct unwind_reader *reader, const struct unwind_mapping *mapping,
			     void *dst, unsigned long addr, size_t len);

#endif /* _KERNEL_UNWIND_FILE_H */
