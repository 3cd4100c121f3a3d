"""Every phrase of a message, in each language."""

from alerts.channels.settings import Language

WORDING: dict[Language, dict[str, str]] = {
    "zh": {
        "keyword": "晴雨",
        "title": "【{keyword}】{headline}",
        "comma": "、",
        "negative_spike": "负面激增",
        "volume_surge": "声量激增",
        "feed_silent": "数据中断",
        "feed": "全部数据",
        "withheld": "告警 {id}（名称被平台拦截，详见 qingyu tail alerts）",
        "BEGAN": "{kind}：{subjects}",
        "WORSE": "{kind}，仍在加剧：{subjects}",
        "MISSED": "{kind}（补发，现已结束）：{subjects}",
        "ENDED": "{kind}已结束：{subjects}",
        "several": "{count} 条告警动态",
        "negative_spike_figures": (
            "{window}内负面 {negative} 条，平时约 {expected_negative} 条；"
            "占全部 {posts} 条的 {share}"
        ),
        "volume_surge_figures": "{window}内共 {posts} 条，平时约 {expected_posts} 条",
        "feed_silent_figures": "{window}内收到 {posts} 条，平时约 {expected_posts} 条",
        "feed_silent_advice": "请检查采集程序。数据恢复之前，不会有其他告警。",
        "began": "开始于 {start}（{zone}）",
        "lasted": "{start} 至 {end}（{zone}），持续 {duration}",
        "terms": "关键词：{terms}",
        "sources": "来源：{sources}",
        "quotation": "「{text}」",
        "quotations_refused": "（平台拒收原文摘录，详见 qingyu tail alerts）",
        "minutes": "{count} 分钟",
        "hours": "{count} 小时",
        "trial_subject": "测试消息（并非真实告警）",
        "trial_post": "这是一条示例帖子，用来确认通知渠道可用。",
    },
    "en": {
        "keyword": "qingyu",
        "title": "{keyword} · {headline}",
        "comma": ", ",
        "negative_spike": "Negative spike",
        "volume_surge": "Volume surge",
        "feed_silent": "Feed silent",
        "feed": "all posts",
        "withheld": "alert {id} (the service refused its name; see qingyu tail alerts)",
        "BEGAN": "{kind}: {subjects}",
        "WORSE": "{kind}, getting worse: {subjects}",
        "MISSED": "{kind} (sent late, already over): {subjects}",
        "ENDED": "{kind} is over: {subjects}",
        "several": "{count} alerts",
        "negative_spike_figures": (
            "{negative} negative posts in {window}, usually about {expected_negative}; "
            "{share} of all {posts}"
        ),
        "volume_surge_figures": "{posts} posts in {window}, usually about {expected_posts}",
        "feed_silent_figures": "{posts} posts in {window}, usually about {expected_posts}",
        "feed_silent_advice": "Check the crawlers. Nothing else can alert until posts arrive.",
        "began": "Began {start} ({zone})",
        "lasted": "{start} to {end} ({zone}), {duration}",
        "terms": "Terms: {terms}",
        "sources": "Sources: {sources}",
        "quotation": "“{text}”",
        "quotations_refused": "(The service refused the quoted posts; see qingyu tail alerts.)",
        "minutes": "{count} min",
        "hours": "{count} h",
        "trial_subject": "test message (not a real alert)",
        "trial_post": "An example post, sent to check that this channel works.",
    },
}
