//! Whose turn it is in a rolling group.

use crate::object::Readiness;

pub struct Member {
    /// Whether it has yet to get the manifest that the hook now gives.
    pub is_outdated: bool,
    pub readiness: Readiness,
    /// Whether it has been as it is for a while. One that was just made again, or failed a probe, has not.
    pub is_settled: bool,
}

impl Member {
    fn is_ready(&self) -> bool {
        self.readiness == Readiness::Ready
    }

    fn is_broken(&self) -> bool {
        matches!(self.readiness, Readiness::Failed(_)) || (self.is_settled && !self.is_ready())
    }
}

/// Which of the outdated members may change now, by their places.
pub fn turns(members: &[Member], at_once: usize) -> Vec<usize> {
    let changed = || members.iter().filter(|it| !it.is_outdated);
    if changed().any(|it| matches!(it.readiness, Readiness::Failed(_))) {
        return Vec::new();
    }
    let mut room = at_once.saturating_sub(changed().filter(|it| !it.is_ready()).count());
    let (mut down, mut is_next, mut turns) = (members.iter().filter(|it| !it.is_ready()).count(), true, Vec::new());
    for (place, member) in members.iter().enumerate().filter(|(_, it)| it.is_outdated) {
        // One that is broken goes ahead of its turn: the change may be its cure, and the others wait for it.
        let may_change = if member.is_ready() { is_next && down < at_once } else { is_next || member.is_broken() };
        if may_change && room > 0 {
            (room, down) = (room - 1, down + usize::from(member.is_ready()));
            turns.push(place);
        } else {
            is_next = false;
        }
    }
    turns
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_change_in_order_a_few_at_a_time_and_stop_at_a_failure() {
        // Capitals are up to date. r is ready, s is starting, b has long been unready, and f has failed.
        for (group, at_once, expected) in [
            ("rrr", 1, &[0][..]),
            ("rrr", 2, &[0, 1]),
            ("Srr", 1, &[]),
            ("Srr", 2, &[1]),
            ("Rrr", 1, &[1]),
            ("Frr", 2, &[]),
            ("Bbr", 1, &[]),
            ("Rrs", 1, &[]),
            ("Rsr", 1, &[1]),
            ("rrb", 1, &[2]),
            ("fff", 1, &[0]),
        ] {
            let member = |letter: char| Member {
                is_outdated: letter.is_lowercase(),
                readiness: match letter.to_ascii_lowercase() {
                    'r' => Readiness::Ready,
                    'f' => Readiness::Failed(String::new()),
                    _ => Readiness::Pending(String::new()),
                },
                is_settled: !"sS".contains(letter),
            };
            assert_eq!(turns(&Vec::from_iter(group.chars().map(member)), at_once), expected, "{group}, {at_once}");
        }
    }
}
