package bloomfilter

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAPutThatOutlastsTheServersMemoryOfItIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		delay := 4 * time.Minute
		f := stubbedFilter(func([]any) (any, error) {
			time.Sleep(delay)
			return storedAsNew, nil
		})
		_, err := f.Put(t.Context(), "a")
		must(t, err)
		delay = 6 * time.Minute
		_, err = f.Put(t.Context(), "b")
		wantError(t, err, errSlowPut)
	})
}

// The server forgets a sender after ten minutes, which must not look like a rollback.
func TestAReceiptIsNotAskedForOnceTheServerMayHaveDroppedIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := stubbedFilter(func([]any) (any, error) { return storedAsNew, nil })
		_, err := f.Put(t.Context(), "a")
		must(t, err)
		time.Sleep(4 * time.Minute)
		if f.shards[0].expect().receipts == "" {
			t.Error("the receipt is gone after four minutes")
		}
		time.Sleep(2 * time.Minute)
		if receipts := f.shards[0].expect().receipts; receipts != "" {
			t.Errorf("after six minutes, commands still carry %q", receipts)
		}
	})
}

func TestManyWritersLeaveFewReceipts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := stubbedFilter(func([]any) (any, error) {
			time.Sleep(time.Second) // so long that the coalescer takes it for a stall
			return storedAsNew, nil
		})
		together(200, func(g int) {
			if err := f.PutBatch(t.Context(), make([]int, 2+g%2*maxSharedCall), nil); err != nil {
				t.Error(err)
			}
		})
		if size := len(f.shards[0].expect().receipts); size > 1000 {
			t.Errorf("each command carries %d bytes of receipts", size)
		}
	})
}
