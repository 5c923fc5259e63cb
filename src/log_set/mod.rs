//! Reading several logs as one.
