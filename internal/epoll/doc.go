// Package epoll gives the event loops non-blocking system calls that bypass Go's
// scheduler, and a way to sleep that cooperates with it. It is empty except on Linux.
package epoll
