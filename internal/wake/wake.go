// Package wake lets a call wait for something to happen to any of several keys, within one process.
package wake

import "sync"

// Hub joins those who wait to those who wake them. The zero value is ready to use.
type Hub[K comparable] struct {
	mu      sync.Mutex
	waiters map[K]map[*Waiter[K]]struct{}
}

// Waiter is one call's interest. Watch before looking, and no wake-up can fall between the look and the wait.
type Waiter[K comparable] struct {
	// C holds a value once any watched key has been woken.
	C    chan struct{}
	hub  *Hub[K]
	keys []K
}

// Watch starts a waiter, which the caller must Stop.
func (h *Hub[K]) Watch(keys ...K) *Waiter[K] {
	w := &Waiter[K]{C: make(chan struct{}, 1), hub: h, keys: keys}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.waiters == nil {
		h.waiters = map[K]map[*Waiter[K]]struct{}{}
	}
	for _, key := range keys {
		if h.waiters[key] == nil {
			h.waiters[key] = map[*Waiter[K]]struct{}{}
		}
		h.waiters[key][w] = struct{}{}
	}
	return w
}

// Stop ends the waiter's interest.
func (w *Waiter[K]) Stop() {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	for _, key := range w.keys {
		delete(w.hub.waiters[key], w)
		if len(w.hub.waiters[key]) == 0 {
			delete(w.hub.waiters, key)
		}
	}
}

// Wake signals the key's waiters, without blocking.
func (h *Hub[K]) Wake(key K) { h.wake(key, nil) }

// WakeOthers is Wake for all of the key's waiters but this one.
func (w *Waiter[K]) WakeOthers(key K) { w.hub.wake(key, w) }

func (h *Hub[K]) wake(key K, except *Waiter[K]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for w := range h.waiters[key] {
		if w == except {
			continue
		}
		select {
		case w.C <- struct{}{}:
		default:
		}
	}
}
