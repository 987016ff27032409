//go:build !linux

package vfs

import "os"

func (f osFile) Reserve(off, n int64) error { return WriteZeros(f, off, n) }

func (f osFile) SyncHolding() error { return f.Sync() }

func remove(path string) error { return os.Remove(path) }
