-- Note the revision that a thread's model has been shown. It lasts as long as the thread's pins.
call('HSET', key.pins, arg.field, arg.revision)
call('EXPIRE', key.pins, arg.seconds, 'NX')
return reply {}
