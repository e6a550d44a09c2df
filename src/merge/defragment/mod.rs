//! merge/defragment
