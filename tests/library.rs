//! A program can await the actions without raising rustc's recursion limit.

// The default is 128. The rest is left for the caller's own futures.
#![recursion_limit = "100"]

use std::ops::ControlFlow::Continue;

use bootstrap::actions;

/// Makes rustc lay out the future, which recurses through every future that it awaits unboxed.
fn size_of_future<A, F: Future>(_: impl FnOnce(A) -> F) -> usize {
    size_of::<F>()
}

macro_rules! sizes {
    ($($action:ident($($argument:ident),* $(; $callback:expr)?),)*) => {
        [$((
            stringify!($action),
            size_of_future(|($($argument),*)| actions::$action($($argument),* $(, $callback)?)),
        )),*]
    };
}

#[test]
fn every_action_s_future_is_shallow_and_fits_on_a_stack() {
    let sizes = sizes![
        adopt(project, options, ui),
        apply(project, selection, options, ui),
        apply_saved(project, saved, options, ui),
        backup(project, path, password, ui),
        check_certs(project, ui),
        cleanup_cni(project, options, ui),
        defrag(project, options, ui),
        kubeconfig(project, ui),
        kubeconfig_for(project, user, ui),
        logs(project, request, ui; |_| Ok(Continue(()))),
        plan(project, selection, ui),
        reboot(project, selection, reboot, options, ui),
        remove_node(project, nodes, options, ui),
        renew_certs(project, selection, options, ui),
        replace_member(project, nodes, options, ui),
        reset(project, options, ui),
        restore(project, source, options, ui),
        rollback(project, options, ui),
        rotate_encryption_key(project, options, ui),
        rotate_signing_keys(project, keys, options, ui),
        status(project, check_network, ui),
        switch_cni(project, request, options, ui),
        upgrade(project, waived, options, ui),
        watch_cni(project, ui; |_| Ok(Continue(()))),
    ];
    for (action, size) in sizes {
        assert!(size < 128 << 10, "the future of {action} has {size} bytes");
    }
}
